# shellcheck shell=bash
# Two texts of the same length are typed, each under a monitor that records. The top level's options
# ask for stacks, which are addresses.
. /src/tests/guest/lib.sh
declare monitor instance presses # set by lib.sh
work_in_memory
wait_until 30 grep -qi 'Name=.*keyboard' /proc/bus/input/devices
wait_until 30 grep -qi 'Name=.*\(tablet\|mouse\)' /proc/bus/input/devices
# A USB pointer is polled only while someone has it open.
for device in /dev/input/event*; do
	# shellcheck disable=SC2034
	exec {listener}<"$device"
done

for option in stacktrace userstacktrace disable_on_free; do
	echo 1 >"$TRACING/options/$option"
done
# shellcheck disable=SC2016 # They are the kernel's.
echo 'p:control/keys input_event type=$arg2:u32 code=$arg3:u32 value=$arg4:s32' \
	>>"$TRACING/kprobe_events"

# type_under_monitor NAME GESTURE...: the witness has our probe too, with no filter.
type_under_monitor() {
	monitor_start "$1" --quiet --record "$1.dat" --flight "$1-flight" --snapshot /tmp \
		--perfetto "$1.pftrace"
	cat "$instance"/options/{stacktrace,userstacktrace,disable_on_free} >"$1.options"
	witness_start control:keys "vgpumon_$monitor:input" workqueue:workqueue_execute_start
	presses=0
	hands "${@:2}"
	echo "$presses" >"$1.presses"
	load flip 3
	witness_stop "$1.txt"
	kill -USR1 "$monitor"
	monitor_stop "$1"
}

exec {console}</dev/tty1 # so that the keys have a terminal to go to
type_under_monitor first s e c r e t shift+1 click a:0.6
type_under_monitor second h u n t 3 r shift+2 click z:0.6
exec {console}<&-

monitor_start refused --quiet --no-input --record refused.dat
hands a
monitor_stop refused
