#include "cli/output/worker.h"

#include <pthread.h>
#include <stdlib.h>

#include "shared/clock.h"
#include "shared/memory.h"
#include "shared/thread.h"

struct io_worker {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct job *first, *last; /* the first stays here while it runs */
	size_t weight, limit;
	bool closing;
};

static void *serve(void *context)
{
	struct io_worker *io_worker = context;
	struct job *job;

	thread_give_way();
	pthread_mutex_lock(&io_worker->lock);
	while ((job = io_worker->first) || !io_worker->closing) {
		if (!job) {
			pthread_cond_wait(&io_worker->changed, &io_worker->lock);
			continue;
		}
		pthread_mutex_unlock(&io_worker->lock);
		job->run(job);
		pthread_mutex_lock(&io_worker->lock);
		io_worker->first = job->next;
		io_worker->weight -= job->weight;
		free(job);
	}
	pthread_mutex_unlock(&io_worker->lock);
	return NULL;
}

struct io_worker *io_worker_new(const char *name, size_t limit)
{
	struct io_worker *io_worker = memory_zeroed(1, sizeof(*io_worker));

	io_worker->limit = limit;
	pthread_mutex_init(&io_worker->lock, NULL);
	pthread_cond_init(&io_worker->changed, NULL);
	io_worker->thread = thread_start(name, serve, io_worker);
	return io_worker;
}

/* An empty queue takes any one job. */
static bool fits(const struct io_worker *io_worker, size_t weight)
{
	return !weight || !io_worker->weight || io_worker->weight + weight <= io_worker->limit;
}

bool io_worker_has_room(struct io_worker *io_worker, size_t weight)
{
	bool room;

	pthread_mutex_lock(&io_worker->lock);
	room = fits(io_worker, weight);
	pthread_mutex_unlock(&io_worker->lock);
	return room;
}

bool io_worker_submit(struct io_worker *io_worker, struct job *job)
{
	bool room;

	pthread_mutex_lock(&io_worker->lock);
	room = fits(io_worker, job->weight);
	if (room) {
		job->next = NULL;
		*(io_worker->first ? &io_worker->last->next : &io_worker->first) = job;
		io_worker->last = job;
		io_worker->weight += job->weight;
	}
	pthread_mutex_unlock(&io_worker->lock);
	pthread_cond_signal(&io_worker->changed);
	return room;
}

bool io_worker_is_idle(struct io_worker *io_worker)
{
	bool idle = true;

	if (io_worker) {
		pthread_mutex_lock(&io_worker->lock);
		idle = !io_worker->first;
		pthread_mutex_unlock(&io_worker->lock);
	}
	return idle;
}

uint64_t io_worker_cpu_ns(const struct io_worker *io_worker)
{
	clockid_t clock;

	pthread_getcpuclockid(io_worker->thread, &clock);
	return clock_ns(clock);
}

void io_worker_free(struct io_worker *io_worker)
{
	if (!io_worker)
		return;
	pthread_mutex_lock(&io_worker->lock);
	io_worker->closing = true;
	pthread_cond_signal(&io_worker->changed);
	pthread_mutex_unlock(&io_worker->lock);
	pthread_join(io_worker->thread, NULL);
	free(io_worker);
}
