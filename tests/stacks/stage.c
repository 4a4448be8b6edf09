/*
 * stage.so is preloaded into a program that flips pages. It holds it to 30 frames a second, and
 * between two frames carries out any order that has been written as a line to the pipe $STAGE:
 *
 *   NAME level MS     waits for its thread asset-loader, which inflates data in load_level()
 *   NAME slow MS      from now on, does that much inflating in each frame itself
 *   NAME nap MS       waits for asset-loader, which sleeps in await_server()
 *   NAME deadlock     save_game() and asset-loader's flush_cache() wait for each other
 *   NAME run COMMAND  waits for the shell to run that
 *
 * Standard error gets two lines for each: NAME and the time, as it begins and as it ends.
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xf86drmMode.h>
#include <zlib.h>

#include "shared/clock.h"
#include "tests/stacks/grind.h"

#define FRAME_NS (NS_PER_S / 30)

static pthread_mutex_t assets = PTHREAD_MUTEX_INITIALIZER, saves = PTHREAD_MUTEX_INITIALIZER;
static sem_t ordered, begun;
static void (*task)(unsigned int ms);
static unsigned int task_ms, slow_ms;
static int orders;
static uint8_t level[64 * KIB], packed[sizeof(level)];

static NAMED void load_level(unsigned int ms)
{
	uint64_t end_ns = clock_now_ns() + ms * NS_PER_MS;

	while (clock_now_ns() < end_ns) {
		z_stream stream = { .next_in = packed,
				    .avail_in = sizeof(packed),
				    .next_out = level,
				    .avail_out = sizeof(level) };

		if (inflateInit(&stream) != Z_OK || inflate(&stream, Z_FINISH) != Z_STREAM_END)
			errx(1, "stage: cannot inflate");
		inflateEnd(&stream);
	}
}

static NAMED void await_server(unsigned int ms)
{
	usleep(ms * 1000);
	STAY();
}

static NAMED void flush_cache(unsigned int unused)
{
	pthread_mutex_lock(&saves);
	STAY();
}

static void *run_loader(void *unused)
{
	prctl(PR_SET_NAME, "asset-loader");
	while (!sem_wait(&ordered)) {
		pthread_mutex_lock(&assets);
		sem_post(&begun);
		task(task_ms);
		pthread_mutex_unlock(&assets);
	}
	return NULL;
}

static NAMED void save_game(void (*loaders_task)(unsigned int ms), unsigned int ms)
{
	task = loaders_task;
	task_ms = ms;
	pthread_mutex_lock(&saves);
	sem_post(&ordered);
	sem_wait(&begun);
	pthread_mutex_lock(&assets);
	pthread_mutex_unlock(&assets);
	pthread_mutex_unlock(&saves);
	STAY();
}

__attribute__((constructor)) static void start(void)
{
	uLongf size = sizeof(packed);
	pthread_t thread;
	uint32_t noise = 1;

	unsetenv("LD_PRELOAD");
	orders = open(getenv("STAGE") ?: "", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (orders < 0)
		err(1, "stage: cannot open $STAGE");
	for (size_t i = 0; i < sizeof(level); i++, noise = noise * 69069 + 1)
		level[i] = (uint8_t)(noise >> 28);
	compress2(packed, &size, level, sizeof(level), 1);
	sem_init(&ordered, 0, 0);
	sem_init(&begun, 0, 0);
	pthread_create(&thread, NULL, run_loader, NULL);
}

/* system(), for a guest that may have bash and no sh. False if the shell could not be run. */
static bool run_shell(char *command)
{
	char *arguments[] = { access("/bin/sh", X_OK) ? "bash" : "sh", "-c", command, NULL };
	pid_t pid;

	return !posix_spawnp(&pid, arguments[0], NULL, NULL, arguments, environ) &&
	       waitpid(pid, NULL, 0) == pid;
}

static void obey(char *line)
{
	const char *name = strsep(&line, " "), *what = strsep(&line, " \n") ?: "";
	unsigned int ms = line ? (unsigned int)strtoul(line, NULL, 10) : 0;

	dprintf(STDERR_FILENO, "%s %" PRIu64 "\n", name, clock_now_ns());
	if (!strcmp(what, "level"))
		save_game(load_level, ms);
	else if (!strcmp(what, "slow"))
		slow_ms = ms;
	else if (!strcmp(what, "nap"))
		save_game(await_server, ms);
	else if (!strcmp(what, "deadlock"))
		save_game(flush_cache, 0);
	else if (strcmp(what, "run") != 0 || !run_shell(line))
		errx(1, "stage: cannot obey '%s'", what);
	dprintf(STDERR_FILENO, "%s %" PRIu64 "\n", name, clock_now_ns());
}

int drmModePageFlip(int fd, uint32_t crtc_id, uint32_t fb_id, uint32_t flags, void *user_data)
{
	typeof(drmModePageFlip) *real = dlsym(RTLD_NEXT, __func__);
	static uint64_t last_ns;
	struct timespec due = clock_timespec(last_ns + FRAME_NS);
	char line[512] = "";

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	if (read(orders, line, sizeof(line) - 1) > 0)
		obey(line);
	load_level(slow_ms);
	last_ns = clock_now_ns();
	return real(fd, crtc_id, fb_id, flags, user_data);
}
