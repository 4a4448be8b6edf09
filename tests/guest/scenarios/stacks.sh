# shellcheck shell=bash
# Hitches in known functions, a low frame rate, and then a deadlock.
source /src/tests/guest/lib.sh
source /src/tests/stacks/lib.sh
declare monitor # set by monitor_start
work_in_memory /build/tests/{stage.so,inject-stripped.so,libgrind.so,subject}
[[ $HOSTTYPE == x86_64 ]] || cp /build/static/vgpumon /tmp/bin

# Copies the subject and its library into a new directory.
copy_to() {
	mkdir "$1"
	cp /tmp/bin/{subject,libgrind.so} "$1"
}

copy_to /tmp/deleted
copy_to /tmp/damaged
copy_to /tmp/huge
truncate -s 64G /tmp/huge/libgrind.so
mkdir /tmp/private
unshare -m busybox sh -c 'mount -t tmpfs none /tmp/private &&
	cp /tmp/bin/subject /tmp/bin/libgrind.so /tmp/private && exec sleep 600' &
private=$!
wait_until 60 test -e "/proc/$private/root/tmp/private/libgrind.so"
printf 'Tr0ub4dor&3-hunt%.0s' {1..256} >/tmp/secret

game_start /tmp/bin
monitor_start live --record live.dat --quiet
subject idle 600000 &
sleep 1.5
order level level 500
order nap nap 1500
order exits run exec subject grind 500
order hidden run exec subject hidden 500
order secret run exec subject secret 500 /tmp/secret
order damaged run exec /tmp/damaged/subject damaged 500 /tmp/damaged/libgrind.so
order huge run exec /tmp/huge/subject grind 500
# These two live on, and the shell waits only until they have closed their output.
order deleted run ": \$(LINGER=1 /tmp/deleted/subject deleted 500 /tmp/deleted/libgrind.so &)"
order namespace run ": \$(LINGER=1 nsenter -m -t $private /tmp/private/subject grind 500 &)"
if [[ -e /build/tests/physics ]]; then
	cp /build/tests/physics /usr/bin/xz /tmp/bin
	order c++ run exec physics
	order xz run 'ulimit -t 1; exec xz -0 </dev/zero >/dev/null'
fi

read -r helper _ <"/proc/$monitor/task/$monitor/children" || true
await_stacks "$monitor"
cp "/proc/$helper/status" helper.status
kill -STOP "$helper"
order killed level 500
wait_until 60 is_unwinding "$monitor"
kill -KILL "$helper"
order revived level 500
order kernel run exec subject kernel 1000
await_stacks "$monitor"
order slow slow 100
said live low-frame-rate
await_stacks "$monitor"
order quick slow 0
order_begin deadlock deadlock
said live deadlock
await_stacks "$monitor"
monitor_stop live

capture late vgpumon --live --duration 2 --json late.json
capture forbidden setpriv --bounding-set=-sys_admin,-perfmon vgpumon --live --duration 2 \
	--json forbidden.json
game_stop

monitor_start injected --record injected.dat --flight flight --quiet
INJECT='cpu:400 cpu@thread:400 cpu@process:400 hog:400' INJECT_EVERY=40 INJECT_FPS=30 \
	INJECT_LOG=injected.jsonl LD_PRELOAD=/tmp/bin/inject-stripped.so load flip 0 1
await_stacks "$monitor"
monitor_stop injected
