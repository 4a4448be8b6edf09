# shellcheck shell=bash
# For scripts/run: draws 30 frames a second, and every 3 s waits 400 ms for its asset-loader thread.
mkfifo /tmp/orders
STAGE=/tmp/orders LD_PRELOAD=/build/tests/stage.so load --name game flip 0 1 2>/dev/null &
# A process of this guest takes long enough to start to make a frame late, so no sleep is run.
exec {never}<> <(:) {orders}>/tmp/orders
while read -rt 3 -u "$never" || true; do
	echo next level 400 >&"$orders"
done
