# shellcheck shell=bash
# Scenes with known hitches, or with none, for scenarios and for fixtures. Each scene_NAME leaves
# what monitor_start NAME does, a recording NAME.dat, and what really happened in NAME.jsonl.
# Start with console_start or desktop_start, in a guest that has a slow disk.
. /src/tests/guest/lib.sh
declare now_ns # set by read_clock
work_in_memory /build/tests/inject.so

# Far longer than the stalls that an emulated guest has of its own.
FAULT_MS=700
FPS=20

# play NAME PLAN [VARIABLE=VALUE...]: runs the game with tests/load/inject's faults.
play() {
	env LD_PRELOAD=/tmp/bin/inject.so INJECT_LOG="$1.jsonl" INJECT="$2" INJECT_FPS=$FPS \
		INJECT_EVERY=16 "${@:3}" "${game[@]}" >/dev/null
}

# The game owns the screen, and text goes to the kernel's console.
console_start() {
	cp /tmp/bin/load /tmp/bin/game
	game=(game flip 0 0)
	animation=(load flip 0 30)
	terminal=/dev/tty1
	gpu_settle
}

# The game is a window of weston, on virgl.
desktop_start() {
	cp /usr/bin/weston-simple-egl /tmp/bin/game
	game=(game)
	animation=(weston-simple-shm)
	printf '%s\n' '[shell]' startup-animation=none clock-format=seconds \
		background-color=0xff002244 '[input-method]' path= >/tmp/weston.ini
	# The guest has no font cache, and reading every font of this machine would take it seconds.
	export FONTCONFIG_FILE=/tmp/fonts.conf
	echo '<fontconfig><dir>/usr/share/fonts/truetype/dejavu</dir><cachedir>/tmp</cachedir>' \
		'</fontconfig>' >$FONTCONFIG_FILE
	WESTON_RENDERER=gl weston_start --config=/tmp/weston.ini
}

# await_gpu_command PATTERN: waits for one whose line in the kernel's trace matches.
await_gpu_command() {
	witness_start
	wait_until 120 grep -q "$1" "$WITNESS/trace"
	witness_stop /dev/null
}

# A copy of the game that has no faults and runs at half its rate. Sets $clock to its pid.
clock_start() {
	cp /tmp/bin/game /tmp/bin/clock
	LD_PRELOAD=/tmp/bin/inject.so INJECT_FPS=$((FPS / 2)) clock "${game[@]:1}" >/dev/null &
	clock=$!
	await_gpu_command " clock-$clock .*virtio_gpu_cmd_queue"
}

terminal_start() {
	printf '#!/bin/sh\ntty >/tmp/terminal\nexec sleep infinity\n' >/tmp/bin/lend-terminal
	chmod +x /tmp/bin/lend-terminal
	weston-terminal --maximized --shell=/tmp/bin/lend-terminal &>/dev/null &
	wait_until 60 holds /tmp/terminal /dev/
	terminal=$(</tmp/terminal)
}

scene_start() {
	monitor_start "$1" --quiet --record "$1.dat" "${@:2}"
}

# Every cause once, and an idle spell.
scene_causes() {
	local plan

	plan=$(printf "%s:$FAULT_MS " {cpu,io}{,@thread,@process,@chain} hog throttle stop host \
		idle pause)
	scene_start causes --rules=-all,hitch --fail-on warning --flight flight
	play causes "$plan"
	monitor_stop causes
}

# At this rate, a gap of 100 ms is a hitch.
scene_pauses() {
	scene_start pauses
	play pauses 'pause:110 pause:200 pause:150' INJECT_FPS=60 INJECT_EVERY=50
	monitor_stop pauses
}

# The README's example.
scene_asset-loader() {
	scene_start asset-loader
	play asset-loader "$(printf 'cpu@thread:%s ' 310 420 350 480 330)" INJECT_EVERY=40
	monitor_stop asset-loader
}

# scene_frozen PID: that process, which the clock needs, is stopped until the monitor has ended.
# frozen-early.json is a snapshot of 2 s into the freeze, and frozen-before is a run that starts later.
scene_frozen() {
	scene_start frozen --snapshot latest.json
	sleep 2
	kill -STOP "$1"
	read_clock
	sleep 2
	monitor_snapshot frozen-early.json
	monitor_stop frozen
	capture frozen-before vgpumon --live --quiet --duration 2 --json frozen-before.json \
		--record frozen-before.dat
	printf '{"what": "stop", "start_ns": %d, "task": {"pid": %d, "tid": %d, "name": "%s"}}\n' \
		"$now_ns" "$1" "$1" "$(<"/proc/$1/comm")" | tee frozen.jsonl >frozen-before.jsonl
	kill -CONT "$1"
}

# On a 2D device, Mesa draws with llvmpipe. That is slowed, since it can reach 20 frames a second.
scene_software() {
	local cube

	mkfifo /tmp/silence
	# Input that never comes, since kmscube stops at the end of its own.
	GALLIVM_PERF=nopt LP_NUM_THREADS=1 kmscube --mode=rgba <>/tmp/silence >/dev/null &
	cube=$!
	# A kernel worker queues the first flip, once the shaders have been compiled.
	await_gpu_command " kmscube-$cube .*type=0x104"
	await_gpu_command " kworker/.*cmd_queue.*type=0x104"
	scene_start software
	sleep 6
	monitor_stop software
	printf '{"what": "software", "victim": %d}\n' "$cube" >software.jsonl
	end_process "$cube"
}

calm_idle() {
	sleep 3
}

# The console has a blinking cursor of its own, but weston's terminal does not.
calm_cursor() {
	if [[ $terminal == /dev/tty1 ]]; then
		printf '\e[?25h'
		sleep 3
	else
		for _ in 1 2 3 4; do
			printf '_\b' && sleep 0.4 && printf ' \b' && sleep 0.4
		done
	fi
}

# Words at a steady pace, with a moment's thought after each.
calm_typing() {
	local word i

	for word in incomprehensible to the uninitiated; do
		for ((i = 0; i < ${#word}; i++)); do
			printf %s "${word:i:1}"
			sleep "0.0$((6 + i % 4))"
		done
		printf ' '
		sleep 0.6
	done
	echo
}

calm_compiler() {
	local name

	for name in main parse render; do
		echo "  CC      $name.o"
		echo "int $name(int a, int b) { int c, d, e; return a << 40; }" >"/tmp/$name.c"
		gcc -O2 -Wall -Wextra -c -o /dev/null "/tmp/$name.c" 2>&1
	done
}

calm_video() {
	play /tmp/video 'idle:1500 idle:400' INJECT_FPS=12 INJECT_EVERY=12
}

calm_start-and-end() {
	for _ in 1 2; do
		"${animation[@]}" &>/dev/null &
		sleep 1.2
		end_process $!
		sleep 0.4
	done
}

# Healthy scenes, one after another. calm-commands.jsonl shows that they did draw.
scene_calm() {
	local name start_ns

	gcc -c -o /dev/null -x c /dev/null
	scene_start calm --commands calm-commands.jsonl
	for name in idle cursor typing compiler video start-and-end; do
		read_clock
		start_ns=$now_ns
		"calm_$name" >"$terminal"
		sleep 0.3
		read_clock
		printf '{"what": "%s", "start_ns": %d, "end_ns": %d}\n' "$name" "$start_ns" "$now_ns" \
			>>calm.jsonl
	done
	monitor_stop calm
	printf '\e[?25l' >"$terminal"
}
