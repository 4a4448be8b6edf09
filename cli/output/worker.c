#include "cli/output/worker.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "cli/thread.h"
#include "shared/clock.h"
#include "shared/memory.h"

#define NICER_BY 5

struct outlet {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct job *first, *last; /* the first stays here while it runs */
	size_t weight, limit;
	bool closing;
};

static void *serve(void *context)
{
	struct outlet *outlet = context;
	struct job *job;

	/* Our writing must not be what makes a frame late. On Linux this is for one thread. */
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICER_BY);
	pthread_mutex_lock(&outlet->lock);
	while ((job = outlet->first) || !outlet->closing) {
		if (!job) {
			pthread_cond_wait(&outlet->changed, &outlet->lock);
			continue;
		}
		pthread_mutex_unlock(&outlet->lock);
		job->run(job);
		pthread_mutex_lock(&outlet->lock);
		outlet->first = job->next;
		outlet->weight -= job->weight;
		free(job);
	}
	pthread_mutex_unlock(&outlet->lock);
	return NULL;
}

struct outlet *outlet_new(const char *name, size_t limit)
{
	struct outlet *outlet = memory_zeroed(1, sizeof(*outlet));

	outlet->limit = limit;
	pthread_mutex_init(&outlet->lock, NULL);
	pthread_cond_init(&outlet->changed, NULL);
	outlet->thread = thread_start(name, serve, outlet);
	return outlet;
}

/* An empty queue takes any one job. */
static bool fits(const struct outlet *outlet, size_t weight)
{
	return !weight || !outlet->weight || outlet->weight + weight <= outlet->limit;
}

bool outlet_has_room(struct outlet *outlet, size_t weight)
{
	bool room;

	pthread_mutex_lock(&outlet->lock);
	room = fits(outlet, weight);
	pthread_mutex_unlock(&outlet->lock);
	return room;
}

bool outlet_submit(struct outlet *outlet, struct job *job)
{
	bool room;

	pthread_mutex_lock(&outlet->lock);
	room = fits(outlet, job->weight);
	if (room) {
		job->next = NULL;
		*(outlet->first ? &outlet->last->next : &outlet->first) = job;
		outlet->last = job;
		outlet->weight += job->weight;
	}
	pthread_mutex_unlock(&outlet->lock);
	pthread_cond_signal(&outlet->changed);
	return room;
}

bool outlet_is_idle(struct outlet *outlet)
{
	bool idle = true;

	if (outlet) {
		pthread_mutex_lock(&outlet->lock);
		idle = !outlet->first;
		pthread_mutex_unlock(&outlet->lock);
	}
	return idle;
}

uint64_t outlet_cpu_ns(const struct outlet *outlet)
{
	clockid_t clock;

	pthread_getcpuclockid(outlet->thread, &clock);
	return clock_ns(clock);
}

void outlet_free(struct outlet *outlet)
{
	if (!outlet)
		return;
	pthread_mutex_lock(&outlet->lock);
	outlet->closing = true;
	pthread_cond_signal(&outlet->changed);
	pthread_mutex_unlock(&outlet->lock);
	pthread_join(outlet->thread, NULL);
	free(outlet);
}
