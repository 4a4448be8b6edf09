/*
 * inject.so makes a program stutter for known reasons, and logs what it did. Run it as root, in
 * scripts/guest:
 *
 *   INJECT='cpu:300 io@thread:400' INJECT_LOG=log.jsonl LD_PRELOAD=/build/tests/inject.so kmscube
 *
 *   INJECT        the plan: faults, each as WHAT:MILLISECONDS. The program exits when it is done.
 *                 With no plan, it runs on.
 *   INJECT_EVERY  frames before each fault, and after the last (30). A frame is a call of
 *                 vkQueueSubmit or eglSwapBuffers, or of drmModePageFlip in a program without EGL.
 *   INJECT_SOFTWARE  if set, a frame is a request for a Wayland frame callback, or an XSync
 *   INJECT_FPS    the most frames a second (no limit)
 *   INJECT_TIMES  a file that gets the time of each frame, in ns
 *   INJECT_NAMES  for the helpers ("asset-loader asset-server decoder hog")
 *
 * WHAT is one of:
 *
 *   cpu, io       the drawing thread computes, or reads the slow disk
 *     @thread     asset-loader does so, holding a lock that the drawing thread needs
 *     @process    asset-server does so, while the drawing thread waits on a pipe
 *     @chain      decoder does so. It holds a lock that its process asset-server needs, whose pipe
 *                 asset-loader waits on, holding a lock that the drawing thread needs.
 *   poll          asset-loader computes, and the drawing thread looks for the result every 2 ms
 *   nap@thread    asset-loader sleeps, holding a lock that the drawing thread needs
 *   deadlock      these two each wait for the other's lock, for good; it is logged as it starts
 *   swap          the drawing thread reads pages that are in swap, which the guest must have
 *   hog           real-time threads take every CPU
 *   throttle      the process uses up its cgroup's CPU quota (at most 1000 ms)
 *   stop          the process gets SIGSTOP, and later SIGCONT
 *   freeze        the process's cgroup is frozen, and later thawed
 *   host          the GPU's interrupts are masked, so that no reply reaches the driver
 *   pause         the host stops the whole VM, at some moment within the logged interval
 *   idle          the program has nothing to draw, and sleeps: this one is no fault
 *
 * The log has a JSON line for each: what, ms, start_ns and end_ns on CLOCK_MONOTONIC, victim (the
 * program's pid), and task (the pid, tid and name of the thread to blame, or null).
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xf86drmMode.h>

#include "shared/clock.h"
#include "tests/load/inject/helpers.h"
#include "tests/load/number.h"

#define MAX_FAULTS 256

/* Declared here, so that the build needs no headers of these libraries. */
unsigned int eglSwapBuffers(void *display, void *surface);
void *eglGetProcAddress(const char *name);
int vkQueueSubmit(void *queue, uint32_t count, const void *submits, uint64_t fence);
int wl_proxy_add_listener(void *proxy, void *listener, void *data);
const char *wl_proxy_get_class(void *proxy) __attribute__((weak));
int XSync(void *display, int discard);

static const char *const kind_names[FAULT_KINDS] = {
	[FAULT_CPU] = "cpu",	       [FAULT_IO] = "io",     [FAULT_HOG] = "hog",
	[FAULT_THROTTLE] = "throttle", [FAULT_STOP] = "stop", [FAULT_HOST] = "host",
	[FAULT_PAUSE] = "pause",       [FAULT_IDLE] = "idle", [FAULT_POLL] = "poll",
	[FAULT_SWAP] = "swap",	       [FAULT_NAP] = "nap",   [FAULT_DEADLOCK] = "deadlock",
	[FAULT_FREEZE] = "freeze",
};
static const char *const route_names[FAULT_ROUTES] = {
	[ROUTE_SELF] = "",
	[ROUTE_THREAD] = "@thread",
	[ROUTE_PROCESS] = "@process",
	[ROUTE_CHAIN] = "@chain",
};

static struct fault plan[MAX_FAULTS];
static unsigned int planned, every, fps;
static bool uses_egl, in_software;
static int times = -1;

static const char *setting(const char *name, const char *otherwise)
{
	return getenv(name) ?: otherwise;
}

static struct fault fault_parse(char *word)
{
	const char *what = strsep(&word, ":");
	struct fault fault = { .ms = number_parse(word ?: "") };

	for (fault.kind = 0; fault.kind < FAULT_KINDS; fault.kind++) {
		for (fault.route = 0; fault.route < FAULT_ROUTES; fault.route++) {
			snprintf(fault.what, sizeof(fault.what), "%s%s", kind_names[fault.kind],
				 route_names[fault.route]);
			if (strcmp(fault.what, what) == 0)
				return fault;
		}
	}
	errx(2, "inject: there is no fault '%s'; tests/load/inject/inject.c lists them", what);
}

__attribute__((constructor)) static void start(void)
{
	char *words = strdupa(setting("INJECT", ""));
	const char *times_path = getenv("INJECT_TIMES");
	unsigned int total_ms[FAULT_KINDS] = { 0 };

	/* The programs that this one starts are left alone. */
	unsetenv("LD_PRELOAD");
	every = number_parse(setting("INJECT_EVERY", "30"));
	fps = number_parse(setting("INJECT_FPS", "0"));
	in_software = getenv("INJECT_SOFTWARE");
	if (times_path) {
		times = open(times_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
		if (times < 0)
			err(1, "inject: cannot write %s", times_path);
	}
	for (char *word = strtok(words, " \t\n"); word; word = strtok(NULL, " \t\n")) {
		if (planned == MAX_FAULTS)
			errx(2, "inject: a plan has at most %d faults", MAX_FAULTS);
		plan[planned] = fault_parse(word);
		total_ms[plan[planned].kind] += plan[planned].ms;
		planned++;
	}
	if (!planned)
		return;
	faults_init(setting("INJECT_LOG", "/dev/null"));
	helpers_start(setting("INJECT_NAMES", ""));
	if (total_ms[FAULT_SWAP])
		faults_fill_swap(total_ms[FAULT_SWAP]);
	if (total_ms[FAULT_THROTTLE] || total_ms[FAULT_FREEZE])
		faults_enter_cgroup();
}

static void before_frame(void)
{
	static unsigned int frames, done;
	static uint64_t last_ns;

	if (fps) {
		struct timespec due = clock_timespec(last_ns + NS_PER_S / fps);

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
	if (planned && ++frames >= every) {
		/* The program's own clean-up is not written to run in the middle of a frame. */
		if (done == planned) {
			helpers_finish();
			_exit(0);
		}
		frames = 0;
		helpers_cause(&plan[done++]);
	}
	last_ns = clock_now_ns();
	if (times >= 0)
		dprintf(times, "%" PRIu64 "\n", last_ns);
}

unsigned int eglSwapBuffers(void *display, void *surface)
{
	typeof(eglSwapBuffers) *real = dlsym(RTLD_NEXT, __func__);

	uses_egl = true;
	before_frame();
	return real(display, surface);
}

/* A program that looks for the variants that take damage gets the plain call in their place. */
void *eglGetProcAddress(const char *name)
{
	typeof(eglGetProcAddress) *real = dlsym(RTLD_NEXT, __func__);

	return strstr(name, "eglSwapBuffersWithDamage") ? (void *)eglSwapBuffers : real(name);
}

int vkQueueSubmit(void *queue, uint32_t count, const void *submits, uint64_t fence)
{
	typeof(vkQueueSubmit) *real = dlsym(RTLD_NEXT, __func__);

	before_frame();
	return real(queue, count, submits, fence);
}

int wl_proxy_add_listener(void *proxy, void *listener, void *data)
{
	typeof(wl_proxy_add_listener) *real = dlsym(RTLD_NEXT, __func__);

	if (in_software && strcmp(wl_proxy_get_class(proxy), "wl_callback") == 0)
		before_frame();
	return real(proxy, listener, data);
}

int XSync(void *display, int discard)
{
	typeof(XSync) *real = dlsym(RTLD_NEXT, __func__);

	if (in_software)
		before_frame();
	return real(display, discard);
}

int drmModePageFlip(int fd, uint32_t crtc_id, uint32_t fb_id, uint32_t flags, void *user_data)
{
	typeof(drmModePageFlip) *real = dlsym(RTLD_NEXT, __func__);

	if (!uses_egl)
		before_frame();
	return real(fd, crtc_id, fb_id, flags, user_data);
}
