#include "collector/file/readahead.h"

#include <stdlib.h>

#include "shared/memory.h"
#include "shared/thread.h"

/* Large enough that waking a thread costs little, and small enough to stay in the cache. */
#define BATCH_EVENTS 2048
#define BATCHES 8
/* A thread that had to wait is woken only when it has this many batches to work on. */
#define WAKE_BATCHES (BATCHES / 2)
#define UNTHREADED_EVENTS 256

struct readahead {
	readahead_source *read;
	void *context;
	bool threaded;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	/* Running totals of batches: filled, handed to the caller, and given back by it. */
	size_t filled, taken, released;
	bool ended;
	size_t counts[BATCHES];
	struct event batches[BATCHES][BATCH_EVENTS];
};

static bool is_full(const struct readahead *ahead)
{
	return ahead->filled - ahead->released == BATCHES;
}

static void *serve(void *context)
{
	struct readahead *ahead = context;

	pthread_mutex_lock(&ahead->lock);
	while (!ahead->ended) {
		size_t at = ahead->filled % BATCHES;

		if (is_full(ahead)) {
			pthread_cond_wait(&ahead->changed, &ahead->lock);
			continue;
		}
		pthread_mutex_unlock(&ahead->lock);
		ahead->counts[at] = ahead->read(ahead->context, ahead->batches[at], BATCH_EVENTS);
		pthread_mutex_lock(&ahead->lock);
		ahead->filled += ahead->counts[at] > 0;
		ahead->ended |= !ahead->counts[at];
		if (ahead->ended || ahead->filled - ahead->taken >= WAKE_BATCHES)
			pthread_cond_signal(&ahead->changed);
	}
	pthread_mutex_unlock(&ahead->lock);
	return NULL;
}

struct readahead *readahead_start(readahead_source *read, void *context, bool threaded)
{
	struct readahead *ahead = memory_zeroed(1, sizeof(*ahead));

	ahead->read = read;
	ahead->context = context;
	ahead->threaded = threaded;
	pthread_mutex_init(&ahead->lock, NULL);
	pthread_cond_init(&ahead->changed, NULL);
	if (threaded) {
		ahead->thread = thread_start("vgpumon-read", serve, ahead);
		thread_keep_apart(ahead->thread);
	}
	return ahead;
}

size_t readahead_next(struct readahead *ahead, struct event **events)
{
	size_t at = ahead->taken % BATCHES, count = 0;

	*events = ahead->batches[at];
	if (!ahead->threaded)
		return ahead->read(ahead->context, *events, UNTHREADED_EVENTS);
	pthread_mutex_lock(&ahead->lock);
	ahead->released = ahead->taken;
	if (ahead->filled - ahead->released <= BATCHES - WAKE_BATCHES)
		pthread_cond_signal(&ahead->changed);
	while (ahead->taken == ahead->filled && !ahead->ended)
		pthread_cond_wait(&ahead->changed, &ahead->lock);
	if (ahead->taken < ahead->filled) {
		count = ahead->counts[at];
		ahead->taken++;
	}
	pthread_mutex_unlock(&ahead->lock);
	return count;
}

void readahead_wait(struct readahead *ahead)
{
	pthread_mutex_lock(&ahead->lock);
	pthread_cond_signal(&ahead->changed);
	while (ahead->threaded && !ahead->ended && !is_full(ahead))
		pthread_cond_wait(&ahead->changed, &ahead->lock);
	pthread_mutex_unlock(&ahead->lock);
}

void readahead_stop(struct readahead *ahead)
{
	pthread_mutex_lock(&ahead->lock);
	ahead->ended = true;
	pthread_cond_signal(&ahead->changed);
	pthread_mutex_unlock(&ahead->lock);
	if (ahead->threaded)
		pthread_join(ahead->thread, NULL);
	pthread_cond_destroy(&ahead->changed);
	pthread_mutex_destroy(&ahead->lock);
	free(ahead);
}
