/*
 * subject WHAT MILLISECONDS [FILE]: is busy in a known function, and exits at once afterwards.
 *
 *   grind    in grind() of libgrind.so, called from load_level()
 *   hidden   in a function of libgrind.so that has no symbol
 *   kernel   in read() of /dev/urandom, called from gather_entropy()
 *   secret   as grind, with the contents of FILE all over its stack
 *   deleted  as grind, having deleted FILE
 *   damaged  as grind, having overwritten the start of FILE
 *   work     does that many millions of steps instead, and prints how long they took, in ns
 *   idle     sleeps, with the GPU open, beside threads that wait in ways that are no deadlock
 *
 * With $LINGER set, it only closes its output, and lives on.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/clock.h"
#include "tests/stacks/grind.h"

static int open_or_exit(const char *path, int flags)
{
	int fd = open(path, flags);

	if (fd < 0)
		err(1, "cannot open %s", path);
	return fd;
}

static NAMED void load_level(unsigned int ms, void (*work)(unsigned int ms))
{
	work(ms);
	STAY();
}

static NAMED void gather_entropy(unsigned int ms)
{
	static char bytes[MIB];
	int fd = open_or_exit("/dev/urandom", O_RDONLY);

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < ms * NS_PER_MS)
		if (read(fd, bytes, sizeof(bytes)) < 0)
			err(1, "cannot read");
}

static NAMED void hold_secret(unsigned int ms, const char *path)
{
	char secret[4096];

	if (read(open_or_exit(path, O_RDONLY), secret, sizeof(secret)) != sizeof(secret))
		errx(1, "%s is too short", path);
	load_level(ms, grind);
	__asm__ volatile("" : : "r"(secret) : "memory");
}

static void *wait_for_signal(void *unused)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	for (;;)
		pthread_cond_wait(&condition, &mutex);
	return NULL;
}

static void *lock_twice(void *unused)
{
	static pthread_mutex_t semaphore = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&semaphore);
	pthread_mutex_lock(&semaphore);
	return NULL;
}

static void idle(unsigned int ms)
{
	pthread_t thread;

	open_or_exit("/dev/dri/card0", O_RDWR);
	pthread_create(&thread, NULL, wait_for_signal, NULL);
	pthread_create(&thread, NULL, wait_for_signal, NULL);
	pthread_create(&thread, NULL, lock_twice, NULL);
	usleep(ms * 1000);
}

int main(int argc, char **argv)
{
	const char *what = argc > 2 ? argv[1] : "", *path = argc > 3 ? argv[3] : "";
	unsigned int ms = argc > 2 ? (unsigned int)strtoul(argv[2], NULL, 10) : 0;

	if (!strcmp(what, "deleted") && unlink(path))
		err(1, "cannot delete %s", path);
	if (!strcmp(what, "damaged") && write(open_or_exit(path, O_WRONLY), "damaged!", 8) < 0)
		err(1, "cannot write %s", path);
	if (!strcmp(what, "grind") || !strcmp(what, "deleted") || !strcmp(what, "damaged"))
		load_level(ms, grind);
	else if (!strcmp(what, "hidden"))
		load_level(ms, grind_hidden);
	else if (!strcmp(what, "kernel"))
		gather_entropy(ms);
	else if (!strcmp(what, "secret"))
		hold_secret(ms, path);
	else if (!strcmp(what, "work"))
		dprintf(STDOUT_FILENO, "%" PRIu64 "\n", time_steps(ms * 1000000));
	else if (!strcmp(what, "idle"))
		idle(ms);
	else
		errx(2, "the top of tests/stacks/subject.c says how to run this");
	close(STDOUT_FILENO);
	if (getenv("LINGER"))
		pause();
	_exit(0);
}
