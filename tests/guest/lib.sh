# shellcheck shell=bash
# For scenarios: bash scripts that run as root in scripts/guest and leave their results in /job.
# Any command that fails ends the scenario, and fails the tests that use it.
set -Eeuo pipefail
trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR

TRACING=/sys/kernel/tracing
WITNESS=$TRACING/instances/witness
GPU_PCI_ID=1af4:1050
GPU_DRIVER=/sys/bus/virtio/drivers/virtio_gpu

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

# vm_freeze [SECONDS]: the host stops the whole VM while its clock runs on. Returns afterwards.
vm_freeze() {
	echo "${1:-1.5}" >/host/freeze
	wait_until 60 test ! -e /host/freeze
}

# Prints all that a tracer could leave changed, for comparing before with after. The top buffer's
# size is left out: on 6.1 it reads differently once any instance has been used.
tracefs_state() {
	local file

	for file in tracing_on current_tracer trace_clock trace_options set_event dynamic_events \
		buffer_percent tracing_cpumask saved_cmdlines_size; do
		echo "== $file"
		cat "$TRACING/$file"
	done
	echo "== instances"
	ls "$TRACING/instances"
}

# witness_start [SYSTEM:EVENT...]: has the kernel itself record the GPU's events, and any others.
witness_start() {
	local event

	mkdir "$WITNESS"
	echo 0 >"$WITNESS/tracing_on"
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
	local before='' now

	while now=$(awk '/virtio[0-9]+-(control|cursor)/' /proc/interrupts) && [[ $now != "$before" ]]; do
		before=$now
		sleep 0.3
	done
}
