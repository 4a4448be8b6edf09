# shellcheck shell=bash
# Two recordings in which replies come late: a masked interrupt, and another program's uploads.
. /src/tests/guest/lib.sh
work_in_memory

load --name flipper flip 0 &
flipper=$!

monitor_start masked --quiet --record masked.dat
sleep 1
gpu_hang
sleep 1.5
gpu_unhang
sleep 1
monitor_stop masked

monitor_start upload --quiet --record upload.dat
sleep 1
load --name uploader burst 8 4096
sleep 1
monitor_stop upload

kill "$flipper"
