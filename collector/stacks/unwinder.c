#include "collector/stacks/unwinder.h"

#include <stdlib.h>

#include "shared/hash.h"
#include "shared/thread.h"

#define JOBS_MAX 12

struct unwinder {
	pthread_t thread;
	struct job_tools tools;

	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	struct stack_job *jobs; /* with the one that is running */
	bool has_new_jobs;
	struct fact_list done;
};

/* These two are called with the lock held, and drop it meanwhile. */
static void run(struct unwinder *unwinder, struct stack_job *job)
{
	struct fact_list facts = { 0 };

	pthread_mutex_unlock(&unwinder->lock);
	stack_job_run(job, &unwinder->tools, &facts);
	pthread_mutex_lock(&unwinder->lock);
	for (size_t i = 0; i < facts.count; i++)
		fact_list_add(&unwinder->done, &facts.items[i]);
	LL_DELETE(unwinder->jobs, job);
	pthread_mutex_unlock(&unwinder->lock);
	free(facts.items);
	stack_job_free(job);
	pthread_mutex_lock(&unwinder->lock);
}

static void load_names(struct unwinder *unwinder)
{
	pthread_mutex_unlock(&unwinder->lock);
	kernel_names_load_more(&unwinder->tools.names, "/proc/kallsyms");
	pthread_mutex_lock(&unwinder->lock);
}

static void *serve(void *context)
{
	struct unwinder *unwinder = context;

	thread_give_way();
	pthread_mutex_lock(&unwinder->lock);
	while (!unwinder->tools.cancelled) {
		struct stack_job *job = unwinder->jobs;

		if (unwinder->has_new_jobs)
			kernel_names_check(&unwinder->tools.names);
		unwinder->has_new_jobs = false;
		while (job && !stack_job_can_run(job, &unwinder->tools))
			job = job->next;
		if (job)
			run(unwinder, job);
		else if (unwinder->jobs)
			load_names(unwinder);
		else
			pthread_cond_wait(&unwinder->changed, &unwinder->lock);
	}
	pthread_mutex_unlock(&unwinder->lock);
	return NULL;
}

struct unwinder *unwinder_new(struct helper helper)
{
	struct unwinder *unwinder = memory_zeroed(1, sizeof(*unwinder));

	unwinder->tools.helper = helper;
	pthread_mutex_init(&unwinder->lock, NULL);
	pthread_cond_init(&unwinder->changed, NULL);
	unwinder->thread = thread_start("vgpumon-stacks", serve, unwinder);
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	struct stack_job *job, *next;

	pthread_mutex_lock(&unwinder->lock);
	unwinder->tools.cancelled = true;
	pthread_cond_signal(&unwinder->changed);
	pthread_mutex_unlock(&unwinder->lock);
	if (!join_unless_stuck(unwinder->thread))
		return;
	LL_FOREACH_SAFE(unwinder->jobs, job, next)
		stack_job_free(job);
	helper_stop(&unwinder->tools.helper);
	kernel_names_exit(&unwinder->tools.names);
	free(unwinder->done.items);
	free(unwinder);
}

void unwinder_submit(struct unwinder *unwinder, struct stack_job *job)
{
	const struct stack_job *each;
	size_t count;

	pthread_mutex_lock(&unwinder->lock);
	LL_COUNT(unwinder->jobs, each, count);
	unwinder->has_new_jobs = true;
	pthread_cond_signal(&unwinder->changed);
	/* A waiting stack is quick, and a deadlock's report should not wait for samples. */
	if (job->about.waiting && count < 3 * JOBS_MAX) {
		LL_PREPEND(unwinder->jobs, job);
	} else if (count < JOBS_MAX) {
		LL_APPEND(unwinder->jobs, job);
	} else {
		job->about.failure = STACK_BUSY;
		tree_write(&unwinder->done, &job->about, NULL, 0, 0);
		stack_job_free(job);
	}
	pthread_mutex_unlock(&unwinder->lock);
}

/* The draining thread calls these, and must not wait for a thread of low priority. */
bool unwinder_is_busy(struct unwinder *unwinder)
{
	bool busy;

	if (pthread_mutex_trylock(&unwinder->lock))
		return true;
	busy = unwinder->jobs || unwinder->done.count;
	pthread_mutex_unlock(&unwinder->lock);
	return busy;
}

struct fact_list unwinder_take(struct unwinder *unwinder)
{
	struct fact_list facts;

	if (pthread_mutex_trylock(&unwinder->lock))
		return (struct fact_list){ 0 };
	facts = unwinder->done;
	unwinder->done = (struct fact_list){ 0 };
	pthread_mutex_unlock(&unwinder->lock);
	return facts;
}
