# shellcheck shell=bash
# Plays scenes on the desktops that people run. Each argument is DESKTOP:SCENE,SCENE...
. /src/tests/guest/desktop-scenes.sh
declare desktop # set by desktop_open

for argument; do
	desktop_open "${argument%:*}"
	IFS=, read -ra scenes <<<"${argument#*:}"
	for scene in "${scenes[@]}"; do
		name=$desktop-$scene
		echo "$name starts at $SECONDS s"
		"scene_$scene"
	done
	[[ $argument == "${!#}" ]] || desktop_close
done
