# shellcheck shell=bash
# Every thread at once, in a build with ThreadSanitizer: first with text, then on a terminal.
. /src/tests/guest/lib.sh
declare monitor # set by monitor_start
work_in_memory
cp /build/tsan/vgpumon /tmp/bin
export TSAN_OPTIONS="exitcode=66 log_path=$PWD/races"
outputs=(--interval 0.2 --record all.dat --flight flight --commands all.jsonl --perfetto all.pftrace
	--prometheus all.prom --html all.html --snapshot latest.json --metatrace all)

monitor_start text "${outputs[@]}"
load flip 20
monitor_snapshot first.json
said text 'flight recording written'
kill -USR1 "$monitor"
monitor_stop text

mkfifo /tmp/keys
TERM=xterm script -qec "vgpumon --live --json screen.json ${outputs[*]}" /dev/null </tmp/keys >screen.out &
terminal=$!
exec 3>/tmp/keys
wait_until 60 holds screen.out Hitches
load flip 20
rm -f latest.json
printf '234d' >&3
wait_until 60 test -e latest.json
printf q >&3
monitor_wait screen "$terminal"
