# shellcheck shell=bash
# Known faults, under two monitors that record: one with scheduler events, and one without.
. /src/tests/guest/lib.sh
declare monitor # set by monitor_start
work_in_memory /build/tests/inject.so

# Enough clients to push the DRM master past the first page of debugfs's list.
(
	# shellcheck disable=SC2034
	for _ in {1..90}; do exec {client}</dev/dri/renderD128; done
	echo open >clients.txt
	sleep 600
) &
wait_until 60 holds clients.txt open
load --name early flip 0 &
early=$!
wait_until 60 holds /sys/kernel/debug/dri/0/state 'allocated by = early'
kill -STOP "$early"
echo "$early" >early.pid
cp /sys/kernel/debug/dri/0/state /sys/bus/virtio/devices/virtio0/features .
dmesg >dmesg.txt

monitor_start lean --quiet --no-sched --no-probe --record lean.dat
lean=$monitor
chrt --all-tasks --other --pid 0 "$lean" # so that the hog keeps its timer thread waiting
monitor_start full --quiet --record full.dat
witness_start irq:irq_handler_entry block:block_rq_complete dma_fence:dma_fence_wait_{start,end} \
	drm:drm_vblank_event
echo begin >"$WITNESS/trace_marker"
sleep 600 &
kill -STOP $!
echo $! >bystander.pid
sleep 0.3
kill -KILL "$early"
wait "$early" 2>/dev/null || true

INJECT='io:400 stop:1100 throttle:200 hog:300 pause:100' INJECT_EVERY=5 \
	INJECT_LOG=log.jsonl LD_PRELOAD=/tmp/bin/inject.so load flip 0
cp /sys/fs/cgroup/inject/cpu.stat .
load upload 5
printf '%200s\n' '' >/dev/ttyS0 # more than its FIFO holds, for interrupts that are of no interest

echo stop >"$WITNESS/trace_marker"
kill -STOP "$monitor"
sleep 0.4
kill -CONT "$monitor"
echo continue >"$WITNESS/trace_marker"
sleep 0.1
kill "$lean"
monitor_stop full
monitor_wait lean "$lean"
witness_stop witness.txt
