# shellcheck shell=bash
# Other tracers, dead runs, floods of signals, and outputs that fail or freeze.
. /src/tests/guest/lib.sh
declare instance # set by monitor_start
work_in_memory
echo 'p:theirs/cmd_body do_exit' >>"$TRACING/dynamic_events"
tracefs_state >before.txt
gpu_settle

# A disk that stops answering: a FUSE mount with no server. The wait for it outlasts much of the rest.
mkdir /tmp/hung
monitor_start hung-disk --interval 0.2 --html /tmp/hung/report.html --prometheus /tmp/hung/metrics.prom
patient=$monitor
exec {fuse}<>/dev/fuse
mount -i -t fuse -o "fd=$fuse,rootmode=40000,user_id=0,group_id=0" nobody /tmp/hung
load flip 10
gpu_settle
kill -TERM "$patient"
wait_until 60 test ! -e "$instance"

monitor_start living --quiet
living=$monitor
monitor_start killed --quiet --record killed.dat
echo "$living $monitor" >pids.txt
load flip 10
sleep 2.5
monitor_stop killed KILL
tracefs_state >after-kill.txt
monitor_start second --quiet
tracefs_state >after-restart.txt
trace-cmd record -B theirs -e virtio_gpu -o /tmp/theirs.dat load flip 20 >/dev/null 2>&1
trace-cmd report /tmp/theirs.dat >theirs.txt
gpu_settle
monitor_stop second
monitor_stop living TERM "$living"

monitor_start two --quiet --no-probe
load --name first flip 20 &
load --name second --card /dev/dri/card1 flip 30
wait $!
gpu_settle
monitor_stop two
capture contained unshare --pid --fork --mount-proc \
	vgpumon --live --quiet --json contained.json -- load flip 10
capture shifted unshare --time --monotonic=100 --fork vgpumon --live --quiet --duration 1

# A frozen or stopped monitor in a quiet guest sees what a frozen VM would, but for its own extra sleep.
mkdir /sys/fs/cgroup/cold
monitor_start cold --quiet --no-sched
echo "$monitor" >/sys/fs/cgroup/cold/cgroup.procs
echo 1 >/sys/fs/cgroup/cold/cgroup.freeze
sleep 1.5
echo 0 >/sys/fs/cgroup/cold/cgroup.freeze
sleep 0.5
kill -STOP "$monitor"
sleep 1.5
kill -CONT "$monitor"
sleep 0.5
monitor_stop cold

echo 2 >/sys/fs/cgroup/cold/pids.max
tracefs_state >before-cramped.txt
capture cramped bash -c 'echo 0 >/sys/fs/cgroup/cold/cgroup.procs && exec vgpumon --live'
tracefs_state >after-cramped.txt

# SIGUSR1 as soon as it is handled at all, then in a flood, then all through the shutdown.
is_held() {
	(($(awk '/^SigBlk/ { print "0x" $2 }' "/proc/$1/status") & 0x200))
}
mkdir seen
vgpumon --live --quiet --snapshot flood-latest.json --json flood.json >/dev/null 2>flood.err &
monitor=$!
until is_held "$monitor"; do :; done
kill -USR1 "$monitor"
wait_until 60 test -e flood-latest.json
for round in {1..20}; do
	for _ in {1..50}; do kill -USR1 "$monitor"; done
	# cp would refuse a file that is replaced as it begins.
	cat flood-latest.json >"seen/$round.json"
done
kill -TERM "$monitor"
while kill -USR1 "$monitor" 2>/dev/null; do sleep 0.02; done
monitor_wait flood

# A disk that fills, a directory that vanishes, and links planted in a shared one.
mkdir -m 1777 small shared
mkdir vanishing
mount -t tmpfs -o size=2m small small
echo precious >victim
for name in metrics.prom commands.jsonl report.html; do
	ln -s "$PWD/victim" "shared/$name"
	chown -h 65534 "shared/$name"
done
monitor_start lost-directory --quiet --snapshot vanishing --prometheus shared/metrics.prom \
	--commands shared/commands.jsonl --html shared/report.html
rmdir vanishing
kill -USR1 "$monitor"
said lost-directory 'cannot write'
mkdir vanishing
kill -USR1 "$monitor"
said lost-directory 'snapshot written'
monitor_stop lost-directory
stat -c '%n %F %a' shared/* vanishing/* >modes.txt

monitor_start full --quiet --snapshot small/snapshot.json --record small/full.dat
kill -USR1 "$monitor"
said full 'snapshot written'
cp small/snapshot.json good-snapshot.json
cat /dev/zero >small/filler 2>/dev/null || true
kill -USR1 "$monitor"
said full 'cannot write small/snapshot.json'
pingpong 3000 >/dev/null
said full 'cannot write small/full.dat'
rm small/filler
load flip 10
gpu_settle
monitor_stop full
ls -A small >small.txt
cp small/snapshot.json kept-snapshot.json
cp small/full.dat full.dat
umount small

# Standard output and standard error both go to a pipe that is full, and that nobody reads.
mkfifo /tmp/unread
exec 3<>/tmp/unread
dd if=/dev/zero of=/tmp/unread oflag=nonblock bs=4k 2>/dev/null || true
vgpumon --live --interval 0.2 --json unread.json --snapshot latest.json >&3 2>&3 &
monitor=$!
wait_until 60 is_monitoring "$monitor"
load flip 10
gpu_settle
monitor_snapshot unread-signalled.json
monitor_stop unread

# The full-screen view on a terminal that is frozen, as by Ctrl-S.
capture frozen-terminal frozen-terminal vgpumon --live --interval 0.2 --json frozen.json

wait_until 60 test ! -e "/proc/$patient"
monitor_wait hung-disk "$patient"
tracefs_state >after.txt
