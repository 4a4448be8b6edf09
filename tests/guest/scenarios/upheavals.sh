# shellcheck shell=bash
# CPUs, the device and the driver come and go; other hands reset us; the buffers overrun.
# The guest has four CPUs, of which two are online, and neither the driver nor tracefs to begin with.
. /src/tests/guest/lib.sh
declare monitor instance # set by monitor_start
work_in_memory

cpu_online() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

# Flips, and leaves the kernel's own count of them in NAME.txt and ours in NAME.json.
flips() {
	sleep 0.6
	monitor_snapshot "$1-before.json"
	witness_start
	"${@:2}" load flip 15
	gpu_settle
	witness_stop "$1.txt"
	monitor_snapshot "$1.json"
}

grep -c tracefs /proc/mounts >mounts-before.txt || true
capture unmounted vgpumon --live --quiet --duration 0.5 --json unmounted.json
grep -c tracefs /proc/mounts >mounts-after.txt || true
mount -t tracefs tracefs "$TRACING"

monitor_start changes --quiet --snapshot latest.json --record changes.dat
driver_load
gpu_settle
flips loaded

cpu_online 2 1
flips new-cpu taskset -c 2
cpu_online 2 0
cpu_online 1 0
cpu_online 1 1
flips returned-cpu taskset -c 1

gpu_hang
load buffers 3 64
said changes 'error: host-stall'
gpu_unbind
said changes 'ended: host-stall'
gpu_bind
gpu_settle
flips rebound

# A probe defined meanwhile takes one of the ids that the driver's events had.
kill -STOP "$monitor"
driver_unload
echo 'p:theirs/filler do_exit' >>"$TRACING/dynamic_events"
driver_load
kill -CONT "$monitor"
gpu_settle
flips reloaded
monitor_stop changes
echo '-:theirs/filler' >>"$TRACING/dynamic_events"

monitor_start resets --quiet --snapshot latest.json
# reset NAME COMMAND...: during flips, so that commands are open when it strikes.
reset() {
	load flip 20 &
	sleep 0.3
	"${@:2}"
	wait $!
	gpu_settle
	flips "$1"
}
set_file() {
	echo "$2" >"$instance/$1"
}
reset switched-off set_file tracing_on 0
reset other-clock set_file trace_clock local
set_file "events/vgpumon_$monitor/input/filter" 0
wait_until 60 holds "$instance/events/vgpumon_$monitor/input/filter" 'value == 1'
reset emptied set_file trace ''
if [[ -e $instance/buffer_subbuf_size_kb ]]; then
	reset other-pages set_file buffer_subbuf_size_kb 16
fi
trace-cmd reset
# Removing a probe empties the buffers, and an idle monitor may need a second check to see that gap.
wait_until 60 holds "$instance/events/vgpumon_$monitor/cmd_body/enable" 1
sleep 2.5
flips probe-deleted
reset trace-cmd trace-cmd reset -a
monitor_stop resets

monitor_start overrun --quiet --buffer 64 --snapshot latest.json
load flip 60 &
kill -STOP "$monitor"
pingpong 3000 >/dev/null
wait $!
gpu_settle
sleep 1
kill -CONT "$monitor"
flips after-overrun
cat "$instance"/per_cpu/cpu*/stats >overrun-stats.txt
monitor_stop overrun

monitor_start starved --quiet
witness_start
load flip 0 &
flipper=$!
sleep 0.5
load hog 4000 4000 4
kill "$flipper"
wait "$flipper" || true
gpu_settle
witness_stop starved.txt
monitor_stop starved

if [[ -e /proc/sys/kernel/io_uring_disabled ]]; then
	echo 2 >/proc/sys/kernel/io_uring_disabled
fi
monitor_start forks --quiet
load forks 1200
monitor_stop forks
tracefs_state >after.txt
