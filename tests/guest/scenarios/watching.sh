# shellcheck shell=bash
# Ordinary use on a 2D device, and the faults that the rules must name.
. /src/tests/guest/lib.sh
work_in_memory
tracefs_state >before.txt
gpu_settle

# Known work, seen by the kernel, by vgpumon, and by a vgpumon that may not use io_uring.
no-io-uring vgpumon --live --quiet --json plain.json --no-probe >/dev/null 2>plain.err &
plain=$!
wait_until 60 is_monitoring "$plain"
monitor_start flips --snapshot latest.json --record flips.dat --commands flips.jsonl \
	--prometheus flips.prom --perfetto flips.pftrace
witness_start sched:sched_switch
load flip 100
gpu_settle
witness_stop flips.txt
monitor_snapshot flips-signalled.json
monitor_stop flips INT
monitor_stop plain HUP "$plain"

# The compositor is older than the monitor.
load flip 0 &
flipper=$!
sleep 1
capture older vgpumon --live --duration 2 --json older.json
capture unscheduled vgpumon --live --duration 1 --no-sched --json - --fail-on error

monitor_start hog --quiet
load hog 60 100 2
monitor_stop hog

monitor_start hang --quiet --flight flight --record hang.dat
sleep 3
gpu_hang
said hang 'error: host-stall'
said hang 'warning: ring-full'
capture hung vgpumon --live --quiet --duration 2 --json hung.json --fail-on error
gpu_unhang
said hang 'ended: host-stall'
said hang 'flight recording written'
sleep 0.5
vm_freeze 1.5
said hang 'vm-pause'
monitor_stop hang
kill "$flipper"
wait "$flipper" || true
gpu_settle

monitor_start objects --quiet --rules resource-leak.count=100,resource-leak.for=2s \
	--snapshot latest.json
load --name churner churn 150 50
load --name leaker leak 200 50 &
said objects resource-leak
monitor_snapshot leaking.json
wait $!
load reject 1
gpu_settle
monitor_stop objects

capture command vgpumon --live --json - -- sh -c 'echo from the command; load flip 10'
{ vgpumon --live --interval 0.2 2>piped.err && echo $? >piped.status; } | head -n 1 >piped.out
capture user setpriv --reuid 65534 vgpumon --live
capture unwritable vgpumon --live --json /missing/out.json
capture no-command vgpumon --live -- no-such-program
tracefs_state >after.txt
