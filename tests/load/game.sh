# shellcheck shell=bash
# For scripts/run: draws 30 frames a second, and every 3 s waits 400 ms for its asset-loader thread.
plan=$(printf 'cpu@thread:400 %.0s' {1..256})
while INJECT=$plan INJECT_EVERY=80 INJECT_FPS=30 LD_PRELOAD=/build/tests/inject.so \
	load --name game flip 0 1; do
	:
done
