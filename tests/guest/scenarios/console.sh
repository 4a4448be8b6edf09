# shellcheck shell=bash
# Hitches and healthy scenes on a 2D device, with no compositor.
. /src/tests/guest/scenes.sh
declare clock # set by clock_start
console_start
scene_calm
scene_causes
scene_pauses
clock_start
scene_frozen "$clock"
end_process "$clock"
scene_software
