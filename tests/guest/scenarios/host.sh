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
# The test needs one of flipper's flushes to be open during an upload. QEMU uploads under its big
# lock, which soon stops the virtual CPUs too, so a single burst may overlap no flush.
for _ in 1 2 3 4; do
	load --name uploader burst 8 4096
	sleep 0.25
done
monitor_stop upload

kill "$flipper"
