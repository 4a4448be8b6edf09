# shellcheck shell=bash
# Hitches and healthy scenes under weston, on virgl.
. /src/tests/guest/scenes.sh
declare clock weston # set by clock_start and desktop_start
desktop_start
clock_start
scene_causes
scene_frozen "$weston"
end_process "$clock"
terminal_start
scene_calm
