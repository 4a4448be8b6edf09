# shellcheck shell=bash
# Known work, a hitch and a hang, on any kernel, machine and device.
. /src/tests/guest/lib.sh
work_in_memory /build/tests/inject.so
[[ $HOSTTYPE == x86_64 ]] || cp /build/static/vgpumon /tmp/bin
getconf PAGESIZE >page-size.txt
tracefs_state >before.txt

draw=(load flip 0)
if [[ $GUEST_GPU == venus ]]; then
	export VK_DRIVER_FILES=/usr/share/vulkan/icd.d/virtio_icd.json
	cp /build/tests/vulkan /tmp/bin
	draw=(vulkan 0 320)
	vulkan 1 320 # Loading Mesa takes seconds.
fi
gpu_settle

monitor_start work --quiet --record work.dat
witness_start
load --name flipper flip 40
load --name holder buffers 5 128
if [[ $GUEST_GPU == @(3d|venus) ]]; then
	load --name uploader upload 20 128
	load --name reader readback 10 64
fi
[[ $GUEST_GPU != venus ]] || vulkan 20 320
gpu_settle
witness_stop work.txt
monitor_stop work

monitor_start hitch --quiet --record hitch.dat
INJECT=cpu@thread:900 INJECT_FPS=25 INJECT_LOG=injected.jsonl LD_PRELOAD=/tmp/bin/inject.so "${draw[@]}"
monitor_stop hitch

is_drawing() {
	(($(grep -cE 'cmd_queue.* type=0x(104|207)' "$WITNESS/trace") > 25)) # flushes or submits
}

monitor_start hang --quiet
witness_start
INJECT_FPS=25 LD_PRELOAD=/tmp/bin/inject.so "${draw[@]}" &
drawer=$!
echo "$drawer" >drawer.txt
wait_until 60 is_drawing
witness_stop /dev/null
if [[ $GUEST_GPU == vhost ]]; then
	device_stall 3 "$drawer"
else
	gpu_hang
	said hang 'error: host-stall'
	gpu_unhang
fi
said hang 'ended: host-stall'
monitor_stop hang
kill "$drawer"
wait "$drawer" || true
tracefs_state >after.txt
