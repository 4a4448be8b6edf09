# shellcheck shell=dash
# In a guest that has only busybox: the static binary and the kernel both watch the console draw.
set -eu
witness=/sys/kernel/tracing/instances/witness

settle() {
	before=''
	while now=$(grep 'virtio0-control' /proc/interrupts) && [ "$now" != "$before" ]; do
		before=$now
		sleep 0.5
	done
}

if [ "${1:-}" = draw ]; then
	for line in 1 2 3 4 5; do
		echo "line $line" >/dev/tty0
		settle
	done
	# A whole UTF-8 character and half of one: a static glibc has no files to help decode them.
	printf 'caf\303\251 \303' >/proc/self/comm
	sleep 0.1
	exit
fi

find /usr /etc ! -type d ! -type l >others.txt
cp /build/vgpumon /tmp
settle
mkdir $witness
echo 1 >$witness/events/virtio_gpu/enable
/tmp/vgpumon --live --json snapshot.json --perfetto live.pftrace --metatrace all -- sh "$0" draw
cat $witness/trace >witness.txt
