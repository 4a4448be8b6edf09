# shellcheck shell=bash
# Hitches and healthy scenes under weston, on virgl.
. /src/tests/guest/scenes.sh
desktop_start
clock_start
scene_causes
scene_frozen "$weston"
end_process "$clock"
terminal_start
scene_calm
