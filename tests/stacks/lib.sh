# shellcheck shell=bash
# For scenarios, after lib.sh: a game that takes the orders of tests/stacks/stage.c.

mkfifo -m 666 /tmp/orders /tmp/answers
exec {orders}<>/tmp/orders {answers}<>/tmp/answers

# game_start DIRECTORY [COMMAND...]: sets $game to its pid. COMMAND runs it, if it is given.
game_start() {
	"${@:2}" env STAGE=/tmp/orders LD_PRELOAD="$1/stage.so" \
		"$1/load" --name game flip 0 1 >/dev/null 2>/tmp/answers &
	game=$!
}

game_stop() {
	kill "$game"
	wait "$game" || true
}

# await_answer NAME: sets $time. It does not poll, which would keep an emulated CPU busy.
await_answer() {
	local name=

	while [[ $name != "$1" ]]; do
		read -rt 60 -u "$answers" name time
	done
}

# order_begin NAME WHAT...: returns once it has begun. orders.log gets NAME and the time.
order_begin() {
	echo "$*" >&"$orders"
	await_answer "$1"
	printf '\n%s %s' "$1" "$time" >>orders.log
}

# The same, but it adds the time of the end, and returns when the game has found its pace again.
order() {
	order_begin "$@"
	await_answer "$1"
	printf ' %s' "$time" >>orders.log
	sleep 0.8
}

# is_unwinding PID: that monitor's thread for stacks is running, or waiting for its helper.
is_unwinding() {
	local task

	for task in "/proc/$1"/task/*; do
		[[ $(<"$task/comm") != vgpumon-stacks ]] || break
	done
	[[ $(<"$task/stack") != *futex* ]]
}

# await_stacks PID: returns once that monitor has had nothing to unwind for a moment. A busy host
# can cause hitches without end, so it returns after 20 s in any case.
await_stacks() {
	local quiet=0 deadline=$((SECONDS + 20))

	while ((quiet < 2 && SECONDS < deadline)); do
		sleep 0.3
		is_unwinding "$1" && quiet=0 || quiet=$((quiet + 1))
	done
}
