# shellcheck shell=bash
# An ordinary user, in a session of their own, types the README's line through the real sudo.
. /src/tests/guest/lib.sh
. /src/tests/guest/desktops.sh
work_in_memory
user_add
echo 'Defaults secure_path="/tmp/bin:/usr/sbin:/usr/bin"' >/etc/sudoers.d/path
chown user .

desktop_open "$(grep -o 'desktop=[a-z]*' /proc/cmdline | cut -d = -f 2)"
chown -R user "$XDG_RUNTIME_DIR"
install -d -o user /home/user/bin
cat >/home/user/bin/game <<'GAME'
#!/bin/sh
cat /proc/self/status >game.status
env >game.env
[ "$DISPLAY" ] && set -- ico -sleep 0.05 || set -- weston-simple-shm
timeout 2 "$@"
[ $? = 124 ]
GAME
chmod +x /home/user/bin/game

# The last command keeps the shell from replacing itself with sudo.
typed() {
	as_user PATH="/home/user/bin:$PATH" bash -c "export FROM_THE_SHELL='a b=c'; $1; exit"
}

typed 'cat /proc/self/status >shell.status; env >shell.env'
capture readme typed 'sudo vgpumon --live --html run.html --json readme.json --flight flight -- game'
stat -c '%u %a' run.html flight >owners.txt
capture failing typed 'sudo vgpumon --live --no-probe --json failing.json -- sh -c "exit 7"'
install -m 700 /usr/bin/true /tmp/roots-own
capture forbidden typed 'sudo vgpumon --live -- /tmp/roots-own'

# Another user's directory is refused. One's own, exchanged for a link meanwhile, is not followed.
install -d -o 65534 /tmp/theirs
capture theirs vgpumon --live --no-probe --flight /tmp/theirs
mkdir /tmp/system
SUDO_UID=1000 SUDO_GID=1000 monitor_start moved --quiet --no-probe --flight flight --snapshot flight
as_user sh -c 'mv flight moved; ln -s /tmp/system flight'
# shellcheck disable=SC2154 # monitor_start sets it.
kill -USR1 "$monitor"
said moved "a user's link"
monitor_stop moved
ls -A /tmp/system >system.txt
