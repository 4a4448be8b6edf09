# shellcheck shell=bash
# A program computes for longer than the flight recorder usually keeps, and a save is asked for after.
. /src/tests/guest/lib.sh
declare monitor # set by monitor_start
work_in_memory /build/tests/inject.so

monitor_start long --quiet --flight flight --snapshot /tmp
INJECT=cpu:17000 INJECT_EVERY=40 INJECT_LOG=log.jsonl LD_PRELOAD=/tmp/bin/inject.so load flip 0
rm -f flight/*
kill -USR1 "$monitor"
monitor_stop long
