# shellcheck shell=bash
# The guest boots with lockdown=confidentiality.
. /src/tests/guest/lib.sh

echo precious >out.json
capture lockdown vgpumon --live --duration 1 --json out.json
