# shellcheck shell=bash
# A software client is held up in each way that only /proc can show, then programs swap, and last
# the monitor starts when no memory is free.
. /src/tests/guest/lib.sh
declare monitor # set by monitor_start
work_in_memory /build/tests/thrash
GROUPS_V2=/sys/fs/cgroup

# keep FILE NAME: a copy, without the time that starting cp takes.
keep() {
	echo "$(<"$1")" >"$2"
}

mark() {
	echo "$1" >"$WITNESS/trace_marker"
}

# The server has the device open. The client has not, and wakes it at a pace.
mkfifo /tmp/frames
cat /tmp/frames >/dev/null 3</dev/dri/renderD128 &
mkdir $GROUPS_V2/client $GROUPS_V2/small
echo +memory >$GROUPS_V2/cgroup.subtree_control
(while echo; do
	sleep 0.02
	[[ ! -e /tmp/busy ]] || for _ in {1..300}; do :; done
done) >/tmp/frames &
client=$!
echo "$client" >client.pid
echo "$client" >$GROUPS_V2/client/cgroup.procs
zram_start 1024

monitor_start held --quiet --no-stacks --no-input --record held.dat
echo "$monitor" >monitor.pid
witness_start vmscan:mm_vmscan_{memcg,direct}_reclaim_{begin,end} compaction:mm_compaction_{begin,end}
load flip 0 50 &
flipper=$!
sleep 0.6

# Meanwhile a bystander is blocked, on a FUSE mount that has no server.
mkdir /tmp/hung
exec {fuse}<>/dev/fuse
/busybox mount -t fuse -o "fd=$fuse,rootmode=40000,user_id=0,group_id=0" nobody /tmp/hung
{ [[ -e /tmp/hung/file ]] || true; } {fuse}<&- &
echo $! >reader.pid

mark v2-begin
echo 1 >$GROUPS_V2/client/cgroup.freeze
sleep 1.2
echo 0 >$GROUPS_V2/client/cgroup.freeze
mark v2-end
exec {fuse}<&-

: >/tmp/busy
echo '2000 100000' >$GROUPS_V2/client/cpu.max
sleep 0.6
echo max >$GROUPS_V2/client/cpu.max
rm /tmp/busy

sleep 0.3
keep $GROUPS_V2/client/cpu.stat cpu.stat

# Where the kernel has v1's freezer, it is mounted in the usual place, over the other hierarchy.
mkdir $GROUPS_V2/freezer
if mount -t cgroup -o freezer none $GROUPS_V2/freezer 2>/dev/null; then
	mkdir $GROUPS_V2/freezer/client
	echo "$client" >$GROUPS_V2/freezer/client/cgroup.procs
	mark v1-begin
	echo FROZEN >$GROUPS_V2/freezer/client/freezer.state
	sleep 1.2
	echo THAWED >$GROUPS_V2/freezer/client/freezer.state
	mark v1-end
	sleep 0.3
fi
kill "$client" "$flipper"

mark swap-begin
echo 4M >$GROUPS_V2/small/memory.max
keep /proc/vmstat before.vmstat
(
	echo "$BASHPID" >thrash.pid
	echo 0 >$GROUPS_V2/small/cgroup.procs
	exec thrash 6 2 >/dev/null
)
keep /proc/vmstat anonymous.vmstat
(
	echo 0 >$GROUPS_V2/small/cgroup.procs
	exec dd of=/tmp/shared bs=64k count=96 iflag=fullblock status=none
) < <(yes || true)
keep /proc/vmstat written.vmstat
cat /tmp/shared >/dev/null &
echo $! >shared.pid
wait $!
keep /proc/vmstat shared.vmstat

available_kib() {
	local lines

	mapfile -t lines </proc/meminfo
	echo "${lines[2]//[!0-9]/}"
}

# A program holds memory that can be swapped, and huge pages take all the rest. Nothing goes on
# swapping, since under emulation it would then take half a minute to start any program.
plain=$TRACING/instances/plain
mkdir "$plain"
thrash 64 0 >thrash.out &
wait_until 60 holds thrash.out 'round 1'
kill -STOP $!
pages=$(($(available_kib) / 2048 - 16))
# kswapd frees memory meanwhile, so only the plain tracer's failure shows that none is left.
while (($(available_kib) > 4096)) || echo 7168 2>plain-resize.err >"$plain/buffer_size_kb"; do
	echo 4 >"$plain/buffer_size_kb"
	echo $((pages += 4)) >/proc/sys/vm/nr_hugepages
done
capture swapping vgpumon --live --quiet --no-stacks --no-probe --duration 0.1 --json swapping.json
echo $((pages + 30)) >/proc/sys/vm/nr_hugepages # more than can be had without reclaim
echo 0 >/proc/sys/vm/nr_hugepages
echo 1 >/proc/sys/vm/compact_memory # the huge pages may have needed none
kill $! && kill -CONT $!
mark end
witness_stop witness.txt
monitor_stop held
