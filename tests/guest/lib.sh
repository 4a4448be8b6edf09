# shellcheck shell=bash
# For scenarios: bash scripts that run as root in scripts/guest and leave their results in /job.
# Any command that fails ends the scenario, and fails the tests that use it.
set -Eeuo pipefail
trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR

TRACING=/sys/kernel/tracing
WITNESS=$TRACING/instances/witness
GPU_PCI_ID=1af4:1050
GPU_DRIVER=/sys/bus/virtio/drivers/virtio_gpu

# Starting a program takes an emulated guest as long as most waits, and longer with a locale to load.
export LANG=C
exec {never}<> <(:)
sleep() {
	read -rt "$1" -u "$never" || true
}

# holds FILE TEXT
holds() {
	[[ -e $1 && $(<"$1") == *"$2"* ]]
}

# wait_until SECONDS COMMAND...
wait_until() {
	local deadline=$((SECONDS + $1))

	until "${@:2}"; do
		if ((SECONDS > deadline)); then
			echo "still false after $1 s: ${*:2}" >&2
			return 1
		fi
		sleep 0.05
	done
}

end_process() {
	kill "$1"
	wait "$1" || true
}

# Sets $now_ns. A guest that is never suspended has an uptime equal to the trace's clock.
read_clock() {
	local uptime

	read -r uptime _ </proc/uptime
	# shellcheck disable=SC2034 # For the caller.
	now_ns=$((10#${uptime/./} * 10000000))
}

# capture NAME COMMAND...: leaves NAME.out, NAME.err and NAME.status, and never fails.
capture() {
	local status=0

	"${@:2}" >"$1.out" 2>"$1.err" || status=$?
	echo "$status" >"$1.status"
}

# Masks the interrupts of every GPU: the host still works, but no reply reaches the driver.
gpu_hang() {
	setpci -d "$GPU_PCI_ID" CAP_MSIX+2.w=4000:4000
}

gpu_unhang() {
	setpci -d "$GPU_PCI_ID" CAP_MSIX+2.w=0:4000
}

# gpu_unbind [DEVICE], gpu_bind [DEVICE]: the first GPU is virtio0.
gpu_unbind() {
	echo "${1:-virtio0}" >"$GPU_DRIVER/unbind"
}

gpu_bind() {
	echo "${1:-virtio0}" >"$GPU_DRIVER/bind"
}

driver_unload() {
	rmmod virtio_gpu
}

driver_load() {
	insmod /modules/virtio_gpu.ko
}

# zram_start MEGABYTES: swaps to compressed memory.
zram_start() {
	local module

	while read -r module; do
		/busybox insmod "/modules/$module.ko"
	done </modules/zram.order
	echo "$1M" >/sys/block/zram0/disksize
	mkswap -q /dev/zram0
	/busybox swapon /dev/zram0
}

# hands GESTURE...: the host works the keyboard and the pointer of a guest that has --input, as
# scripts/guest-hands describes. Returns afterwards, with $presses raised by as many as it made.
hands() {
	echo "$*" >/host/hands
	until [[ -s /host/presses ]]; do
		sleep 0.2
	done
	presses=$((${presses:-0} + $(</host/presses)))
	: >/host/presses
}

# vm_freeze [SECONDS]: the host stops the whole VM while its clock runs on. Returns afterwards,
# when /host/frozen holds the pause's true length in microseconds.
vm_freeze() {
	echo "${1:-1.5}" >/host/freeze
	wait_until 60 test ! -e /host/freeze
}

# device_stall SECONDS PID: the same for vhost-user-gpu's process alone, while the guest runs on.
# Stopped in the middle of sending a frame, that never sends the rest, and QEMU waits for it for good.
# So the process that draws is held until then.
device_stall() {
	kill -STOP "$2"
	gpu_settle
	echo "$1" >/host/stall
	wait_until 60 test ! -s /host/stall
	kill -CONT "$2"
	wait_until 60 test ! -e /host/stall
}

# Prints all that a tracer could leave changed, for comparing before with after. The top buffer's
# size is left out: on 6.1 it reads differently once any instance has been used.
tracefs_state() {
	local file

	for file in tracing_on current_tracer trace_clock trace_options set_event dynamic_events \
		buffer_percent tracing_cpumask saved_cmdlines_size; do
		printf '== %s\n%s\n' "$file" "$(<"$TRACING/$file")"
	done
	echo "== instances"
	ls "$TRACING/instances"
}

# witness_start [SYSTEM:EVENT...]: has the kernel itself record the GPU's events, and any others.
witness_start() {
	local event

	mkdir "$WITNESS"
	echo 0 >"$WITNESS/tracing_on"
	# An instance inherits these from the top level.
	echo 0 >"$WITNESS/options/stacktrace"
	echo 0 >"$WITNESS/options/userstacktrace"
	echo mono >"$WITNESS/trace_clock"
	echo 16384 >"$WITNESS/buffer_size_kb"
	for event in 'virtio_gpu:*' "$@"; do
		echo "$event" >>"$WITNESS/set_event"
	done
	echo 1 >"$WITNESS/tracing_on"
}

# witness_stop FILE: saves the text trace, which witness.py reads, and removes the instance.
witness_stop() {
	echo 0 >"$WITNESS/tracing_on"
	cat "$WITNESS/trace" >"$1"
	rmdir "$WITNESS"
}

# Returns once the work that follows a program's exit, such as redrawing the console, is done.
gpu_settle() {
	local before now=unread line lines

	until [[ $now == "${before-}" ]]; do
		[[ -z ${before+set} ]] || sleep 0.3
		before=$now now=
		mapfile lines </proc/interrupts
		for line in "${lines[@]}"; do
			[[ ! $line =~ virtio[0-9]+-(control|cursor) ]] || now+=$line
		done
	done
}

# is_monitoring PID: has that vgpumon finished starting?
is_monitoring() {
	local instance=$TRACING/instances/vgpumon_$1

	holds "$instance/events/task/task_newtask/enable" 1 && holds "$instance/tracing_on" 1
}

# monitor_start NAME [OPTION...]: runs vgpumon --live in the background, into NAME.json, NAME.out
# and NAME.err. Sets $monitor to its pid and $instance to its directory in tracefs.
monitor_start() {
	vgpumon --live --json "$1.json" "${@:2}" >"$1.out" 2>"$1.err" &
	monitor=$!
	instance=$TRACING/instances/vgpumon_$monitor
	wait_until 60 is_monitoring "$monitor"
}

# monitor_wait NAME [PID]: leaves its exit status in NAME.status.
monitor_wait() {
	local status=0

	wait "${2:-$monitor}" || status=$?
	echo "$status" >"$1.status"
}

# monitor_stop NAME [SIGNAL [PID]]
monitor_stop() {
	kill -"${2:-TERM}" "${3:-$monitor}"
	monitor_wait "$1" "${3:-$monitor}"
}

# monitor_snapshot FILE: for a monitor that was started with --snapshot latest.json.
monitor_snapshot() {
	kill -USR1 "$monitor"
	wait_until 60 test -e latest.json
	mv latest.json "$1"
}

# said NAME TEXT: waits for it to appear on that monitor's standard error.
said() {
	wait_until 60 holds "$1.err" "$2"
}

# weston_start [OPTION...]: returns once clients can connect, and sets $weston to its pid. It draws
# in software unless WESTON_RENDERER is gl.
weston_start() {
	local options=(--backend=drm-backend.so --continue-without-input --idle-time=0 --tty=1
		--no-config)

	[[ ${WESTON_RENDERER:-} == gl ]] || options+=(--use-pixman)
	export XDG_RUNTIME_DIR=/run/weston WAYLAND_DISPLAY=wayland-1
	mkdir -p "$XDG_RUNTIME_DIR"
	chmod 700 "$XDG_RUNTIME_DIR"
	rm -f weston.log
	weston "${options[@]}" --socket="$WAYLAND_DISPLAY" "$@" &>weston.log &
	weston=$!
	wait_until 120 holds weston.log "shell.so'" # its last module is loading
}

weston_stop() {
	kill "$weston"
	wait "$weston" || true
}

# work_in_memory [PROGRAM...]
# Under emulation the shared directories are slow enough to disturb what is measured, so this works
# in memory, with copies of the usual programs and of those named. It copies the results to /job
# however the scenario ends.
work_in_memory() {
	mkdir /tmp/bin /tmp/job
	cp /build/vgpumon /build/tests/{load,pingpong,no-io-uring,frozen-terminal} "$@" /tmp/bin
	PATH=/tmp/bin:$PATH
	cd /tmp/job || return
	trap 'cp -dR /tmp/job/. /job' EXIT
}
