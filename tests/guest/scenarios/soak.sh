# shellcheck shell=bash
# soak.sh MINUTES: mixed GPU work, hitches, and storms of short-lived processes and threads, under
# one vgpumon. scripts/soak runs it.
. /src/tests/guest/lib.sh
declare monitor # set by monitor_start
work_in_memory /build/tests/inject.so

# An instance with one event counts it, however little its buffer keeps.
count_start() {
	mkdir "$TRACING/instances/$1"
	echo 1 >"$TRACING/instances/$1/events/virtio_gpu/virtio_gpu_cmd_$1/enable"
}

count_of() {
	awk '/^(entries|overrun):/ { n += $2 } END { print n }' "$TRACING/instances/$1"/per_cpu/*/stats
}

resident_kib() {
	awk '/^VmRSS/ { print $2 }' "/proc/$monitor/status"
}

gpu_settle
monitor_start soak --interval 5 --prometheus soak.prom
count_start queue
count_start response
# Fills the tables of processes and contexts, which the rounds below would take the whole run over.
for _ in {1..260}; do
	load flip 1 0
done
while ((SECONDS < $1 * 60 + 30)); do
	INJECT='cpu:300 cpu@chain:300 stop:300 host:300' INJECT_EVERY=20 INJECT_LOG=injected.jsonl \
		LD_PRELOAD=/tmp/bin/inject.so load flip 0
	load upload 50 128
	load readback 50 64
	load churn 100 100
	load burst 20 64
	load forks 300
	load threads 2000
	echo "$SECONDS $(resident_kib)" >>memory.txt
done
gpu_settle
echo "$(count_of queue) $(count_of response)" >kernel.txt
monitor_stop soak
