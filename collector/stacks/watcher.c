#include "collector/stacks/watcher.h"

#include <stdlib.h>
#include <unistd.h>

#include "collector/live/proc.h"
#include "collector/stacks/locks.h"
#include "collector/stacks/unwinder.h"
#include "shared/clock.h"
#include "shared/memory.h"
#include "shared/thread.h"

/* Room for a WATCH_PROCESS for each of the GPU's clients. */
#define QUESTIONS_MAX 512
#define CHAINS_MAX 16
#define SEEN_MAX 64
/* A lasting wait's stack is given again, since a flight recording keeps only 15 s. */
#define REPEAT_NS (10 * NS_PER_S)
#define REOPEN_NS (10 * NS_PER_S)

struct question {
	enum watch_topic topic;
	struct event_stacks about;
};

struct watcher {
	pthread_t thread;
	struct unwinder *unwinder;

	/* The thread's own. */
	struct rings rings;
	uint64_t checked_ns; /* that every CPU has a ring */
	struct processes processes;
	int32_t followed[CHAINS_MAX]; /* the first thread of each chain; 0 in a free place */
	struct seen {
		struct sleeper sleeper;
		uint64_t time_ns;
		bool lasts;
	} seen[SEEN_MAX]; /* a ring of the latest sleeps whose stacks were taken */
	size_t seen_count;

	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	struct question questions[QUESTIONS_MAX]; /* a ring; the first is being answered */
	size_t asked, answered;
	uint64_t sample_until_ns;
	struct fact_list waits;
	bool has_waits, wants_following, stopping;
};

/* A sleep is known to last only until now, unless it is part of a deadlock. */
static void take_stack(struct watcher *watcher, const struct sleeper *sleeper, int32_t waiter_tid,
		       bool lasts)
{
	uint64_t now_ns = clock_now_ns();
	struct event_stacks about = { .gap_ns = now_ns,
				      .from_ns = now_ns,
				      .until_ns = now_ns + (lasts ? REPEAT_NS : 0),
				      .tid = sleeper->tid,
				      .waiter_tid = waiter_tid,
				      .waiting = 1 };
	struct stack_job *job;

	for (const struct seen *seen = watcher->seen; seen < watcher->seen + SEEN_MAX; seen++)
		if (seen->sleeper.tid == sleeper->tid && seen->sleeper.sleeps == sleeper->sleeps &&
		    now_ns < seen->time_ns + REPEAT_NS && seen->lasts >= lasts)
			return;
	watcher->seen[watcher->seen_count++ % SEEN_MAX] = (struct seen){ *sleeper, now_ns, lasts };
	proc_name(sleeper->tid, about.name);
	job = stack_job_from_sleeper(&about, sleeper);
	if (job)
		unwinder_submit(watcher->unwinder, job);
}

static void add_wait(struct watcher *watcher, const struct sleeper *sleeper, uint64_t time_ns)
{
	struct event fact = { .time_ns = time_ns,
			      .kind = EVENT_LOCK_WAIT,
			      .lock_wait = { sleeper->tid, sleeper->pid, sleeper->owner_tid } };

	pthread_mutex_lock(&watcher->lock);
	fact_list_add(&watcher->waits, &fact);
	watcher->has_waits = true;
	pthread_mutex_unlock(&watcher->lock);
}

static void follow_chains(struct watcher *watcher)
{
	struct lock_chain chain;

	for (int32_t *tid = watcher->followed; tid < watcher->followed + CHAINS_MAX; tid++) {
		if (!*tid || !locks_follow(&chain, *tid)) {
			*tid = 0;
			continue;
		}
		for (unsigned int i = 0; i < chain.count; i++) {
			if (chain.threads[i].owner_tid)
				add_wait(watcher, &chain.threads[i], chain.time_ns);
			/* If the last owner is running, the samples explain the wait. */
			if (chain.is_circle || !chain.threads[chain.count - 1].owner_tid)
				take_stack(watcher, &chain.threads[i], *tid, chain.is_circle);
		}
	}
}

static void follow(struct watcher *watcher, int32_t tid)
{
	int32_t *free_place = NULL;

	for (int32_t *place = watcher->followed; place < watcher->followed + CHAINS_MAX; place++) {
		if (*place == tid)
			return;
		free_place = *place ? free_place : place;
	}
	if (free_place)
		*free_place = tid;
}

/*
 * Nothing is known to be waiting for these threads, so only a circle of several counts: some
 * programs use a mutex as a semaphore, and lock it twice to wait for work.
 */
static void find_deadlocks(struct watcher *watcher, int32_t pid)
{
	DIR *threads = proc_open(pid, "task");
	struct lock_chain chain;
	int32_t tid;

	while ((tid = proc_next_id(threads)))
		if (sleeper_may_want_mutex(tid) && locks_follow(&chain, tid) && chain.is_circle &&
		    chain.count > 1 && chain.threads[chain.count - 1].owner_tid == tid)
			follow(watcher, tid);
}

static void answer(struct watcher *watcher, const struct question *question)
{
	int32_t tid = question->about.tid;
	struct lock_chain chain;
	struct sleeper sleeper;

	if (question->topic == WATCH_RAN) {
		unwinder_submit(watcher->unwinder,
				stack_job_from_rings(&question->about, &watcher->rings,
						     &watcher->processes));
	} else if (question->topic == WATCH_PROCESS) {
		find_deadlocks(watcher, tid);
	} else if (sleeper_read(&sleeper, tid)) {
		if (sleeper.owner_tid)
			follow(watcher, tid);
		if (question->topic == WATCH_WAITS)
			take_stack(watcher, &sleeper, tid,
				   locks_follow(&chain, tid) && chain.is_circle);
	}
}

/* The rings exist only while sampling, so a still screen costs no memory and keeps no secrets. */
static void tend_rings(struct watcher *watcher, bool sampling)
{
	uint64_t now_ns = clock_now_ns();

	if (sampling && now_ns >= watcher->checked_ns + REOPEN_NS) {
		/* A CPU has come online, or memory was short. */
		if (watcher->rings.count < sysconf(_SC_NPROCESSORS_ONLN))
			rings_close(&watcher->rings);
		watcher->checked_ns = now_ns;
	}
	if (!sampling) {
		rings_close(&watcher->rings);
		processes_forget(&watcher->processes);
	} else if (!watcher->rings.pages) {
		rings_open(&watcher->rings);
	} else if (now_ns >= watcher->processes.looked_ns + PROCESSES_LOOK_NS) {
		processes_look(&watcher->processes, &watcher->rings);
	}
}

/* Called with the lock held, which it drops meanwhile. */
static void work(struct watcher *watcher)
{
	bool sampling = clock_now_ns() < watcher->sample_until_ns;
	bool following = watcher->wants_following;
	size_t asked = watcher->asked;

	watcher->wants_following = false;
	pthread_mutex_unlock(&watcher->lock);
	for (size_t i = watcher->answered; i < asked; i++)
		answer(watcher, &watcher->questions[i % QUESTIONS_MAX]);
	if (following || asked > watcher->answered)
		follow_chains(watcher);
	tend_rings(watcher, sampling);
	pthread_mutex_lock(&watcher->lock);
	watcher->answered = asked;
}

static void *serve(void *context)
{
	struct watcher *watcher = context;

	pthread_mutex_lock(&watcher->lock);
	while (!watcher->stopping) {
		struct timespec due;

		work(watcher);
		due = clock_timespec(clock_now_ns() + PROCESSES_LOOK_NS);
		if (watcher->asked > watcher->answered || watcher->wants_following ||
		    watcher->stopping)
			continue;
		if (watcher->rings.pages)
			pthread_cond_timedwait(&watcher->changed, &watcher->lock, &due);
		else if (clock_now_ns() >= watcher->sample_until_ns)
			pthread_cond_wait(&watcher->changed, &watcher->lock);
	}
	pthread_mutex_unlock(&watcher->lock);
	tend_rings(watcher, false);
	return NULL;
}

struct watcher *watcher_new(struct helper helper)
{
	struct watcher *watcher = memory_zeroed(1, sizeof(*watcher));
	pthread_condattr_t monotonic;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&watcher->changed, &monotonic);
	pthread_mutex_init(&watcher->lock, NULL);
	watcher->unwinder = unwinder_new(helper);
	watcher->thread = thread_start("vgpumon-sample", serve, watcher);
	return watcher;
}

void watcher_free(struct watcher *watcher)
{
	pthread_mutex_lock(&watcher->lock);
	watcher->stopping = true;
	pthread_cond_signal(&watcher->changed);
	pthread_mutex_unlock(&watcher->lock);
	if (!join_unless_stuck(watcher->thread))
		return;
	unwinder_free(watcher->unwinder);
	free(watcher->waits.items);
	free(watcher);
}

void watcher_sample_until(struct watcher *watcher, uint64_t until_ns)
{
	uint64_t now_ns = clock_now_ns();

	pthread_mutex_lock(&watcher->lock);
	if (watcher->sample_until_ns <= now_ns && until_ns > now_ns)
		pthread_cond_signal(&watcher->changed);
	watcher->sample_until_ns = MAX(watcher->sample_until_ns, until_ns);
	pthread_mutex_unlock(&watcher->lock);
}

void watcher_ask(struct watcher *watcher, enum watch_topic topic, const struct event_stacks *about)
{
	pthread_mutex_lock(&watcher->lock);
	if (watcher->asked - watcher->answered < QUESTIONS_MAX)
		watcher->questions[watcher->asked++ % QUESTIONS_MAX] =
			(struct question){ topic, *about };
	pthread_cond_signal(&watcher->changed);
	pthread_mutex_unlock(&watcher->lock);
}

bool watcher_is_busy(struct watcher *watcher)
{
	bool busy;

	pthread_mutex_lock(&watcher->lock);
	busy = watcher->asked > watcher->answered;
	pthread_mutex_unlock(&watcher->lock);
	return busy || unwinder_is_busy(watcher->unwinder);
}

void watcher_follow_waits(struct watcher *watcher)
{
	pthread_mutex_lock(&watcher->lock);
	if (watcher->has_waits) {
		watcher->has_waits = false;
		watcher->wants_following = true;
		pthread_cond_signal(&watcher->changed);
	}
	pthread_mutex_unlock(&watcher->lock);
}

struct fact_list watcher_take_waits(struct watcher *watcher)
{
	struct fact_list waits;

	pthread_mutex_lock(&watcher->lock);
	waits = watcher->waits;
	watcher->waits = (struct fact_list){ 0 };
	pthread_mutex_unlock(&watcher->lock);
	return waits;
}

struct fact_list watcher_take_stacks(struct watcher *watcher)
{
	return unwinder_take(watcher->unwinder);
}
