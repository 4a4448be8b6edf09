# shellcheck shell=bash
# frame-times.sh ROUNDS: a program's own frame times, alone and beside each kind of report.
# scripts/bench runs it.
. /src/tests/guest/lib.sh
declare never # input that never comes, from lib.sh
work_in_memory /build/tests/inject.so
gpu_settle

draw() {
	sleep 1
	INJECT_FPS=60 INJECT_TIMES=$1.times LD_PRELOAD=/tmp/bin/inject.so load flip 600 1
}

for ((round = 0; round < $1; round++)); do
	draw "none-$round"

	monitor_start text
	draw "text-$round"
	monitor_stop text

	rm -f pid
	TERM=xterm script -qec 'echo $$ >pid; exec vgpumon --live' /dev/null <&"$never" >/dev/null &
	wait_until 60 test -s pid
	wait_until 60 is_monitoring "$(<pid)"
	draw "screen-$round"
	kill "$(<pid)"
	wait $!
done
