# shellcheck shell=bash
# For scripts/bench: what stacks cost, against --no-stacks. stacks-cost.sh ROUNDS
source /src/tests/guest/lib.sh
source /src/tests/stacks/lib.sh
declare monitor # set by monitor_start
work_in_memory /build/tests/{stage.so,libgrind.so,subject}

# Prints the timer interrupts of all CPUs, and the switches of the monitor's threads and helper.
count_wakeups() {
	local line file fields timers=0 switches=0 helper

	while read -ra fields; do
		[[ ${fields[0]} != LOC: ]] || timers=$((fields[1] + fields[2]))
	done </proc/interrupts
	read -r helper _ <"/proc/$monitor/task/$monitor/children" || true
	for file in "/proc/$monitor"/task/*/status ${helper:+"/proc/$helper/status"}; do
		while read -r line; do
			[[ $line != voluntary* ]] || switches=$((switches + ${line##*[[:space:]]}))
		done <"$file"
	done
	echo "$timers $switches"
}

for ((round = 0; round < $1; round++)); do
	for mode in stacks no-stacks; do
		options=(--quiet)
		[[ $mode == stacks ]] || options+=(--no-stacks)
		game_start /tmp/bin
		monitor_start "$mode-$round" --record "$mode-$round.dat" "${options[@]}"
		sleep 2
		subject work 200 >"$mode-$round.work"
		grep perf_event "/proc/$monitor/maps" >"$mode-$round.rings" || true
		order "$mode-$round" level 400
		sleep 2
		pingpong 2000 >/dev/null &
		order "storm-$mode-$round" level 400
		wait $!
		game_stop
		sleep 6
		count_wakeups >"$mode-$round.still"
		sleep 5
		count_wakeups >>"$mode-$round.still"
		monitor_stop "$mode-$round"
	done
done

game_start /tmp/bin
monitor_start deadlock --record deadlock.dat --quiet
sleep 2
order_begin deadlock deadlock
said deadlock deadlock
read -r uptime _ </proc/uptime
echo "$uptime" >deadlock.said
monitor_stop deadlock
