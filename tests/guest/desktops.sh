# shellcheck shell=bash
# Desktops, for a scenario whose guest has --system and --input. Source it after lib.sh.
#
# desktop_open NAME returns once clients can draw, with what they need in the environment, and sets
# $desktop to NAME and $server to the display server's pid. weston, sway and xorg need the light
# system, and gnome and kwin the full one. On a 2D device the first three draw without Mesa.

desktop_open() {
	desktop=$1
	devices_announce
	export XDG_RUNTIME_DIR=/run/desktop
	install -d -m 700 $XDG_RUNTIME_DIR
	"open_$1"
}

# Only for the light system's desktops.
desktop_close() {
	kill "$server"
	wait "$server" || true
	unset DISPLAY WAYLAND_DISPLAY
}

# libinput and Xorg find their devices through udev's database.
devices_announce() {
	wait_until 30 grep -qi 'Name=.*\(tablet\|mouse\)' /proc/bus/input/devices
	if [[ ! -S /run/udev/control ]]; then
		/usr/lib/systemd/systemd-udevd --daemon --resolve-names=never 2>/dev/null
		udevadm trigger -s input -s drm
	fi
	udevadm settle
}

# The seat is held by a daemon of its own, where there is no logind.
seat_open() {
	[[ ! -S /run/seatd.sock ]] || return 0
	seatd &>seatd.log &
	wait_until 30 test -S /run/seatd.sock
}

renderer() {
	[[ $GUEST_GPU == 2d ]] && echo pixman || echo "$1"
}

open_weston() {
	seat_open
	printf '%s\n' '[shell]' startup-animation=none panel-position=none \
		background-color=0xff002244 '[input-method]' path= \
		'[output]' name=Virtual-1 mode=640x480 \
		'[autolaunch]' path=/tmp/announce >/tmp/weston.ini
	printf '#!/bin/sh\n: >/tmp/ready\n' >/tmp/announce
	chmod +x /tmp/announce
	weston --backend=drm --renderer="$(renderer gl)" --socket=wayland-1 --idle-time=0 \
		--config=/tmp/weston.ini &>weston.log &
	server=$!
	await_ready
	export WAYLAND_DISPLAY=wayland-1
}

# Super+Enter starts a terminal, here and under Xorg.
open_sway() {
	seat_open
	printf '%s\n' 'xwayland disable' 'swaybg_command -' 'output * mode 640x480' \
		'for_window [all] floating enable' \
		'for_window [title="^simple-"] move position 0 0' \
		'for_window [app_id="foot"] move position 270 240' \
		'bindsym Mod4+Return exec foot -w 200x100' 'exec : >/tmp/ready' >/tmp/sway.conf
	export SWAYSOCK=/run/desktop/sway.sock
	WLR_RENDERER=$(renderer gles2) sway -c /tmp/sway.conf &>sway.log &
	server=$!
	await_ready
	export WAYLAND_DISPLAY=wayland-1
}

open_xorg() {
	local options=()

	[[ $GUEST_GPU != 2d ]] || options=(-extension GLX)
	mkdir -p /tmp/.X11-unix /etc/X11/xorg.conf.d
	printf '%s\n' 'Section "Device"' 'Identifier "gpu"' 'Driver "modesetting"' \
		"Option \"AccelMethod\" \"$([[ $GUEST_GPU == 2d ]] && echo none || echo glamor)\"" \
		EndSection 'Section "Monitor"' 'Identifier "Virtual-1"' \
		'Option "PreferredMode" "640x480"' EndSection >/etc/X11/xorg.conf.d/gpu.conf
	echo '<openbox_config xmlns="http://openbox.org/3.4/rc"><keyboard><keybind key="W-Return">' \
		'<action name="Execute"><command>xterm -geometry 20x4</command></action></keybind>' \
		'</keyboard><applications><application class="*"><focus>yes</focus></application>' \
		'</applications></openbox_config>' >/tmp/openbox.xml
	Xorg :0 vt1 -noreset -s 0 -dpms -displayfd 3 "${options[@]}" 3>/tmp/display &>xorg.log &
	server=$!
	wait_until 120 test -s /tmp/display
	export DISPLAY=:0
	openbox --config-file /tmp/openbox.xml --startup 'touch /tmp/ready' &>openbox.log &
	await_ready
}

await_ready() {
	wait_until 120 test -e /tmp/ready
	rm /tmp/ready
}

# Makes the account "user", whose uid is 1000, and who may use sudo with no password.
user_add() {
	echo 'user:x:1000:1000::/home/user:/bin/bash' >>/etc/passwd
	echo 'user:x:1000:' >>/etc/group
	echo 'user:*:20000::::::' >>/etc/shadow
	echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
	install -d -o 1000 -g 1000 /home/user
}

as_user() {
	setpriv --reuid 1000 --regid 1000 --groups video env HOME=/home/user USER=user "$@"
}

# log_in COMMAND...: as a display manager would, since GNOME Shell and KWin get the screen only from
# logind. Their clients are still root's.
log_in() {
	local bus=unix:path=/run/user/1000/bus

	user_add
	echo 'session required pam_systemd.so' >/etc/pam.d/desktop
	systemctl start systemd-logind
	systemd-run -q --unit=desktop -p User=user -p PAMName=desktop -p TTYPath=/dev/tty1 \
		-p StandardInput=tty -p "StandardOutput=file:$PWD/$desktop.log" -p StandardError=inherit \
		-E XDG_SESSION_CLASS=user -E XDG_SESSION_TYPE=wayland -E XDG_SEAT=seat0 -E XDG_VTNR=1 \
		-E LANG=C.UTF-8 -E DBUS_SESSION_BUS_ADDRESS=$bus "$@"
	wait_until 240 test -S /run/user/1000/wayland-0
	server=$(systemctl show -P MainPID desktop)
	export WAYLAND_DISPLAY=/run/user/1000/wayland-0
}

on_session_bus() {
	as_user busctl --address=unix:path=/run/user/1000/bus "$@" &>/dev/null
}

open_gnome() {
	log_in gnome-shell --wayland --no-x11
	wait_until 300 gnome_has_started
	on_session_bus set-property org.gnome.Shell /org/gnome/Shell org.gnome.Shell OverviewActive b 0
}

gnome_has_started() {
	sleep 2
	holds gnome.log 'Shell started' || journalctl -q -g 'Shell started' &>/dev/null
}

# KWin listens before it has the screen, so only a reply shows that it is up.
open_kwin() {
	log_in kwin_wayland --drm --no-lockscreen --no-global-shortcuts --socket wayland-0
	wait_until 240 on_session_bus get-property org.kde.KWin /Compositor org.kde.kwin.Compositing active
}

# terminal_open COMMAND...: in the lower right of the screen, with the keyboard. Sets $window.
terminal_open() {
	if [[ $desktop == xorg ]]; then
		xterm -geometry 50x12+300+280 -e "$@" &>>terminal.log &
	else
		LANG=C.UTF-8 foot -w 340x200 "$@" &>>terminal.log &
	fi
	# shellcheck disable=SC2034 # For the caller.
	window=$!
}
