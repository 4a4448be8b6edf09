/*
 * A terminal program that echoes keys, some of them late, and draws at no other time.
 *
 *   editor LOG [MILLISECONDS=500]
 *
 *   c  first computes for that long, in reflow_paragraph()
 *   t  first waits for its thread "speller", which computes in rebuild_dictionary()
 *   d  first reads the slow disk, in load_chapter()
 *   n  is ignored
 *   b  is echoed at once, and has the speller compute in the background
 *   k  deadlocks for good: save_document() against the speller's flush_cache()
 *
 * Any other key is echoed at once. LOG gets a JSON line as each is read: key (its code), read_ns,
 * ms (how late the echo will be), and task (the pid, tid and name of the thread to blame for that).
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <termios.h>
#include <unistd.h>

#include "shared/clock.h"
#include "tests/load/number.h"

/* Keeps a function whole and under its own name, so that a stack can show it. */
#if __has_attribute(noipa)
#define NAMED __attribute__((noipa)) static
#else
#define NAMED __attribute__((noinline)) static
#endif
#define INLINE __attribute__((always_inline)) static inline

static pthread_mutex_t document = PTHREAD_MUTEX_INITIALIZER, cache = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;
static int orders[2], answers[2];
static unsigned int late_ms = 500;
static pid_t speller_tid;

static void put(int fd, char byte)
{
	if (write(fd, &byte, 1) != 1)
		err(1, "cannot write");
}

static char get(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		errx(0, "end of input");
	return byte;
}

/* Reads the clock seldom, so that nearly every sample falls in the caller itself. */
INLINE void compute(void)
{
	uint64_t end_ns = clock_now_ns() + late_ms * NS_PER_MS;

	while (clock_now_ns() < end_ns)
		for (volatile int i = 0; i < 50000; i++)
			continue;
}

INLINE void deadlock(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both);
	pthread_mutex_lock(second);
	errx(1, "there was no deadlock");
}

NAMED void reflow_paragraph(void)
{
	compute();
}

NAMED void rebuild_dictionary(void)
{
	compute();
}

NAMED void load_chapter(void)
{
	_Alignas(4096) char block[4096];
	uint64_t end_ns = clock_now_ns() + late_ms * NS_PER_MS;
	int disk = open("/dev/vda", O_RDONLY | O_DIRECT);

	while (clock_now_ns() < end_ns)
		if (pread(disk, block, sizeof(block), 0) < 0)
			err(1, "cannot read /dev/vda");
	close(disk);
}

NAMED void save_document(void)
{
	deadlock(&document, &cache);
}

NAMED void flush_cache(void)
{
	deadlock(&cache, &document);
}

static void *spell(void *unused)
{
	prctl(PR_SET_NAME, "speller");
	speller_tid = gettid();
	pthread_barrier_wait(&both);
	for (;;) {
		char key = get(orders[0]);

		if (key == 'k')
			flush_cache();
		rebuild_dictionary();
		if (key == 't')
			put(answers[1], key);
	}
	return NULL;
}

static void log_key(int log, char key)
{
	char name[16] = "speller";

	if (key != 't')
		prctl(PR_GET_NAME, name);
	dprintf(log,
		"{\"key\": %d, \"read_ns\": %" PRIu64 ", \"ms\": %u, "
		"\"task\": {\"pid\": %d, \"tid\": %d, \"name\": \"%s\"}}\n",
		key, clock_now_ns(), key && strchr("ctd", key) ? late_ms : 0, getpid(),
		key == 't' ? speller_tid : getpid(), name);
}

static void handle(char key)
{
	if (key == 't' || key == 'b' || key == 'k')
		put(orders[1], key);
	if (key == 'c')
		reflow_paragraph();
	if (key == 't')
		get(answers[0]);
	if (key == 'd')
		load_chapter();
	if (key == 'k')
		save_document();
	if (key != 'n')
		put(STDOUT_FILENO, key);
}

int main(int argc, char **argv)
{
	struct termios mode;
	pthread_t speller;
	int log;

	if (argc != 2 && argc != 3)
		errx(2, "usage: editor LOG [MILLISECONDS]");
	if (argc == 3)
		late_ms = number_parse(argv[2]);
	if (tcgetattr(STDIN_FILENO, &mode))
		err(1, "standard input must be a terminal");
	cfmakeraw(&mode);
	if (tcsetattr(STDIN_FILENO, TCSANOW, &mode) || pipe(orders) || pipe(answers) ||
	    pthread_barrier_init(&both, NULL, 2) || pthread_create(&speller, NULL, spell, NULL))
		errx(1, "cannot start");
	pthread_barrier_wait(&both);
	/* Last, so that the file's presence says that keys can come. */
	log = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0644);
	if (log < 0)
		err(1, "cannot write %s", argv[1]);
	for (;;) {
		char key = get(STDIN_FILENO);

		log_key(log, key);
		handle(key);
	}
}
