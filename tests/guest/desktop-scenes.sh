# shellcheck shell=bash disable=SC2154 # desktops.sh and the caller set these variables.
# Scenes for an open desktop, in a guest with a slow disk. Each scene_SCENE leaves what
# monitor_start $name does, a recording $name.dat, what really happened in $name.jsonl, the time of
# each program's frames in $name.PROGRAM.frames, and the number of presses in $name.presses.
. /src/tests/guest/lib.sh
. /src/tests/guest/desktops.sh
work_in_memory /build/tests/{inject.so,editor}
[[ $HOSTTYPE == x86_64 ]] || cp /build/static/vgpumon /tmp/bin

# Far longer than the stalls that an emulated guest has of its own.
FAULT_MS=700

# shuffle WORD...: sets $shuffled, to an order that depends only on the scene and the kind of guest.
shuffle() {
	local word at

	RANDOM=$(cksum <<<"$name $GUEST_GPU $HOSTTYPE" | cut -c 1-4)
	shuffled=()
	for word; do
		at=$((RANDOM % (${#shuffled[@]} + 1)))
		shuffled=("${shuffled[@]::at}" "$word" "${shuffled[@]:at}")
	done
}

watch_start() {
	presses=0
	monitor_start "$name" --quiet --record "$name.dat"
}

watch_stop() {
	monitor_stop "$name"
	echo "$presses" >"$name.presses"
}

# noted WHAT COMMAND...: logs when it ran.
noted() {
	local start_ns

	read_clock
	start_ns=$now_ns
	"${@:2}"
	read_clock
	printf '{"what": "%s", "start_ns": %d, "end_ns": %d}\n' "$1" "$start_ns" "$now_ns" \
		>>"$name.jsonl"
}

# has_lines FILE COUNT
has_lines() {
	local lines

	[[ -e $1 ]] && mapfile lines <"$1" && ((${#lines[@]} >= $2))
}

# animate PROGRAM gl|software FPS [VARIABLE=VALUE...]: opens a moving window, under that name, and
# returns once it has drawn. Sets $window. A 2D device has only software.
animate() {
	local command frames=$name.$1.frames settings=(INJECT_SOFTWARE=1)

	case $2-$GUEST_GPU-$desktop in
	gl-3d-xorg) command=("/usr/bin/es2gears_x11.$HOSTTYPE-linux-gnu") settings=() ;;
	gl-3d-*) command=(/usr/bin/weston-simple-egl) settings=() ;;
	*-xorg) command=(/usr/bin/ico -geometry 200x200 -size 80x80 -dsync) ;;
	*) command=(/usr/bin/weston-simple-shm) ;;
	esac
	cp "${command[0]}" "/tmp/bin/$1"
	env LD_PRELOAD=/tmp/bin/inject.so INJECT_TIMES="$frames" INJECT_FPS="$3" "${settings[@]}" \
		"${@:4}" "$1" "${command[@]:1}" >/dev/null &
	window=$!
	wait_until 120 has_lines "$frames" 8
}

# The second window, which moves all the while. A covered one would rest. Sets $clock.
clock_open() {
	animate clock gl 10
	clock=$window
	[[ $desktop != sway ]] || swaymsg -q "[pid=$clock] move position 380 0"
}

# faults FPS FAULT...: a program that draws in software has these, while a second window moves.
faults() {
	[[ -e /dev/zram0 ]] || zram_start 512
	clock_open
	shuffle "${@:2}"
	watch_start
	animate game software "$1" INJECT="${shuffled[*]/%/:$FAULT_MS}" INJECT_LOG="$name.jsonl" \
		INJECT_EVERY=$(($1 + 5))
	wait "$window"
	watch_stop
	end_process "$clock"
}

scene_faults() {
	faults 15 cpu cpu@thread io@process poll swap stop idle freeze nap@thread
}

scene_faults-at-60() {
	faults 60 cpu cpu@thread io@process poll swap stop idle freeze nap@thread
}

# The game deadlocks, and stays so.
scene_deadlock() {
	clock_open
	watch_start
	animate game software 15 INJECT=deadlock:0 INJECT_LOG="$name.jsonl"
	wait_until 60 test -s "$name.jsonl"
	sleep 3
	watch_stop
	end_process "$window"
	end_process "$clock"
}

# reaches FILE GESTURE: does the program that writes that file hear this yet?
reaches() {
	hands "$2" 0.5s
	[[ -s $1 ]]
}

# editor_open LOG: the first keys, which load fonts and keymaps, come before vgpumon starts.
editor_open() {
	terminal_open editor "$1" "$FAULT_MS"
	wait_until 120 test -e "$1"
	wait_until 120 reaches "$1" a
	hands a 0.3s
}

# type_in_editor KEY...: while a second window moves; and then the key that deadlocks it.
type_in_editor() {
	clock_open
	editor_open "$PWD/$name.jsonl"
	shuffle "$@"
	watch_start
	hands 0.5s "${shuffled[@]/%/ 1.1s}" k 2.5s
	watch_stop
	end_process "$window"
	end_process "$clock"
}

scene_typing() {
	type_in_editor c t d a a n b
}

scene_long-typing() {
	type_in_editor {c,t,d,a,a,n,b}{,,}
}

mask_gpu_briefly() {
	gpu_hang
	noted host sleep 1
	gpu_unhang
}

# Keys that the editor echoes at once, while the host does not answer and while a hog runs. Nothing
# else moves, so only the presses can show either.
scene_held-up() {
	local typist

	editor_open /tmp/held-up.jsonl
	watch_start
	hands {a,a,a,a}{,,,,,}" 0.25s" &
	typist=$!
	sleep 1.5
	mask_gpu_briefly
	sleep 1.5
	noted hog load hog 900 1000 1
	wait "$typist"
	presses=24
	watch_stop
	end_process "$window"
}

# What people type at a shell, which answers all of it in good time.
scene_harmless() {
	clock_open
	printf 'all:\n\t@%s\n' 'timeout 2 sh -c "while :; do :; done"; echo built | tee built' \
		>/tmp/Makefile
	terminal_open env -C /tmp "PROMPT_COMMAND=echo >>$PWD/$name.prompts" bash --norc
	wait_until 120 test -e "$name.prompts"
	: >"$name.prompts"
	wait_until 120 reaches "$name.prompts" ret
	hands a ctrl+u 0.5s
	watch_start
	noted fast hands {t,h,e,spc,q,u,i,c,k,spc,b,r,o,w,n,spc,f,o,x,spc}{,} ctrl+u 1s
	noted held hands x:2 ctrl+u 1s
	noted modifiers hands shift 0.6s ctrl 0.6s alt 0.6s shift:1.2 ctrl+shift 1s
	noted make hands {m,a,k,e}" 0.15s" ret 3.5s
	wait_until 30 test -e /tmp/built
	rm /tmp/built
	noted shortcut hands meta_l+ret 4s
	watch_stop
	# Both terminals, or the shortcut started none.
	[[ $(pgrep -cx 'foot|xterm') == 2 ]]
	end_process "$window"
	pkill -P "$(pgrep -nx 'foot|xterm')" -HUP
	end_process "$clock"
}

scene_clicks() {
	NO_AT_BRIDGE=1 python3 /src/tests/load/clicker.py "$name.jsonl" "$FAULT_MS" &>clicker.log &
	window=$!
	wait_until 240 test -e "$name.jsonl"
	sleep 3
	wait_until 120 reaches "$name.jsonl" '@50,24 @50,25 click'
	hands 1s click 2s
	watch_start
	hands 0.5s {click,click}{,,}":0.05 1.5s"
	watch_stop
	end_process "$window"
}

# browse FPS: a page that blocks, in Firefox. An FPS of -1 is Firefox's own pacing.
browse() {
	local profile=/tmp/$name gpu=false

	[[ $desktop != xorg ]] || gpu=true
	mkdir "$profile"
	printf 'user_pref("%s", %s);\n' layout.frame_rate "$1" gfx.webrender.all "$gpu" \
		browser.dom.window.dump.enabled true privacy.reduceTimerPrecision false \
		browser.startup.homepage_override.mstone '"ignore"' termsofuse.bypassNotification true \
		>"$profile/user.js"
	# First-run pages and background services would take an emulated guest minutes.
	printf 'user_pref("%s", false);\n' app.normandy.enabled extensions.webextensions.remote \
		browser.{aboutwelcome,preonboarding,newtabpage,safebrowsing.{malware,phishing}}.enabled \
		browser.{shell.checkDefaultBrowser,newtab.preload} dom.ipc.processPrelaunch.enabled \
		network.{process,captive-portal-service,connectivity-service}.enabled \
		datareporting.policy.dataSubmissionEnabled >>"$profile/user.js"
	firefox-esr --no-remote --profile "$profile" --width 480 --height 300 \
		/src/tests/load/blocking.html >"$name.page" 2>firefox.log &
	window=$!
	wait_until 600 holds "$name.page" block
	sleep 45
	watch_start
	sleep 30
	watch_stop
	read_clock
	echo $((${EPOCHREALTIME/./} * 1000 - now_ns)) >"$name.epoch"
	end_process "$window"
}

scene_firefox() {
	browse 10
}

scene_firefox-unpaced() {
	browse -1
}

# player PROPERTY VALUE
player() {
	echo "set $1 $2" >&"${remote[1]}"
}

pause_video() {
	player pause yes
	sleep "$1"
	player pause no
	sleep 0.3
}

hide_windows() {
	case $desktop in
	xorg) xdotool search --name es2gears windowminimize sleep 3 windowactivate ;;
	sway) swaymsg -q move scratchpad && sleep 3 && swaymsg -q scratchpad show ;;
	gnome) hands meta_l+h 3s alt+tab ;;
	kwin) show_desktop true && sleep 3 && show_desktop false ;;
	esac
	sleep 1
}

show_desktop() {
	on_session_bus --expect-reply=no call org.kde.KWin /KWin org.kde.KWin showDesktop b "$1"
}

# A job that prints a line now and then, and computes or rests in between.
print_progress() {
	local step i

	for step in 1 2 3 4 5 6 7 8; do
		echo "step $step of 8"
		for ((i = RANDOM % 4 * 1000; i; i--)); do :; done
		sleep "0.$((RANDOM % 3))"
	done
}

# One round of mixed use, at whose start and end the video is playing.
mixed_round() {
	local hidden=toy$1-rests

	[[ $desktop != kwin ]] || hidden=all-rest
	sleep 5
	noted mpv-rests pause_video 3
	sleep 3
	noted mpv-rests pause_video 0.6
	print_progress >"$terminal"
	animate "toy$1" gl 15
	sleep 4
	noted "$hidden" hide_windows
	sleep 3
	end_process "$window"
	terminal_open cat
	sleep 4
	hands {h,e,l,l,o}" 0.15s" 0.6s ret 1s
	end_process "$window"
	noted mpv-rests use_terminal_alone
}

use_terminal_alone() {
	player pause yes
	sleep 2
	print_progress >"$terminal"
	sleep 3
	player pause no
	sleep 0.3
}

# Five minutes of healthy use: terminals, a video, and windows that open, hide and close.
scene_mixed() {
	local terminal round=0 end lender mpv

	terminal_open sh -c "tty >/tmp/$name.tty; exec sleep infinity"
	lender=$window
	wait_until 120 holds "/tmp/$name.tty" /dev/
	terminal=$(<"/tmp/$name.tty")
	LD_PRELOAD=/tmp/bin/inject.so INJECT_TIMES=$name.mpv.frames mpv --no-config --no-terminal \
		--no-audio --load-scripts=no --osc=no --ytdl=no --vo=gpu --gpu-api=opengl --gpu-sw=yes \
		--profile=fast --framedrop=no --geometry=+0+0 --input-ipc-server=/tmp/mpv.sock \
		av://lavfi:testsrc=size=160x120:rate=12 &
	mpv=$!
	wait_until 240 has_lines "$name.mpv.frames" 60
	coproc remote { exec socat -u - /tmp/mpv.sock; }
	RANDOM=1
	watch_start
	for ((end = SECONDS + 300; SECONDS < end; round++)); do
		mixed_round "$round"
	done
	watch_stop
	end_process "$remote_PID"
	end_process "$mpv"
	end_process "$lender"
}
