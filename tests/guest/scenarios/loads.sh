# shellcheck shell=bash
# The loads and the faults that other scenarios rely on, seen by the kernel alone.
. /src/tests/guest/lib.sh

# watch NAME COMMAND...
watch() {
	witness_start "${also[@]}"
	"${@:2}"
	gpu_settle
	witness_stop "$1.txt"
}

hang_with_work_queued() {
	gpu_hang
	load buffers 2 64 &
	wait_until 60 holds "$WITNESS/trace" cmd_queue
	sleep 0.6
	gpu_unhang
	wait $!
}

rebind_and_reload() {
	gpu_unbind
	[[ ! -e /dev/dri/card0 ]]
	gpu_bind
	driver_unload
	[[ ! -e $TRACING/events/virtio_gpu ]]
	driver_load
	gpu_settle
}

tracefs_state >before.txt
also=()
gpu_settle
watch idle sleep 1
watch flip load flip 50
watch leak load leak 20 100
watch churn load churn 20 100
watch hang hang_with_work_queued
rebind_and_reload
watch reloaded load flip 50

also=(task:task_newtask)
watch forks load forks 30
also=(sched:sched_switch)
watch hog load hog 20 50 1
watch freeze vm_freeze 1.5
wait_until 30 holds /host/pulse $'\n' # or scripts/guest would take a long scenario for a hang
tracefs_state >after.txt
