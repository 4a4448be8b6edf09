# shellcheck shell=bash
# Mesa and raw 3D work on virgl.
. /src/tests/guest/lib.sh
work_in_memory
tracefs_state >before.txt

# kmscube stops at once if its standard input is at an end.
mkfifo /tmp/silence
exec 3<>/tmp/silence

# Loading Mesa takes the guest seconds, and compiling its shaders takes the host as long.
kmscube -c 5 <&3 >/dev/null
gpu_settle

monitor_start cube --quiet --snapshot latest.json --record cube.dat
witness_start
kmscube -c 100 <&3 >/dev/null
gpu_settle
witness_stop cube.txt
monitor_snapshot cube-signalled.json
monitor_stop cube

witness_start
kmscube <&3 >/dev/null &
cube=$!
wait_until 60 grep -q 'type=0x104' "$WITNESS/trace"
witness_stop /dev/null
sleep 1
capture older vgpumon --live --quiet --duration 2 --json older.json
gpu_hang
sleep 1
capture hung vgpumon --live --quiet --duration 2 --json hung.json
gpu_unhang
kill "$cube"
wait "$cube" || true
gpu_settle

monitor_start transfers --quiet
load --name uploader upload 20 128
load --name reader readback 200 64
gpu_settle
monitor_stop transfers
tracefs_state >after.txt
