# shellcheck shell=bash
# Under a real systemd: the installed service watches a user's programs. /build is its DESTDIR.
source /src/tests/guest/lib.sh
source /src/tests/guest/desktops.sh
source /src/tests/stacks/lib.sh

await_line() {
	wait_until 90 holds journal.txt "$1"
}

trap 'cp /var/lib/vgpumon/*.dat /tmp/editor.jsonl .' EXIT
mount -t tmpfs local /usr/local
cp -R /build/usr/local/. /usr/local
user_add
cp /build/tests/{load,editor,stage.so,subject,libgrind.so} /home/user
chmod 700 /home/user

systemctl daemon-reload
journalctl -f -o cat -u vgpumon >journal.txt &
systemctl start vgpumon
monitor=$(systemctl show -P MainPID vgpumon)
wait_until 60 is_monitoring "$monitor"

game_start /home/user
sleep 8
order user run "exec setpriv --reuid 1000 --regid 1000 --clear-groups /home/user/subject grind 1500"
await_line 'for subject'
order kernel run exec /home/user/subject kernel 2000
await_stacks "$monitor"
gpu_hang
await_line 'error: host-stall'
gpu_unhang
await_line 'ended: host-stall'
order_begin deadlock deadlock
await_line 'error: deadlock'
await_stacks "$monitor"
game_stop

GUEST_GPU=2d desktop_open weston # in software, which starts sooner
terminal_open /home/user/editor /tmp/editor.jsonl 1000
wait_until 90 test -e /tmp/editor.jsonl
until holds /tmp/editor.jsonl key; do
	hands a 1s
done
await_stacks "$monitor"
hands a 1s a 1s c 3s a
await_line 'input-lag'

await_stacks "$monitor"
ps -Lo comm=,cls= -p "$monitor" >threads.txt
systemctl kill -s USR1 vgpumon
await_line 'snapshot written'
cp "$(find /var/lib/vgpumon -name 'vgpumon-2*.json')" service.json
systemctl stop vgpumon
systemctl show -P Result vgpumon >result.txt
