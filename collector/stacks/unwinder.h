/* The thread that runs jobs, one at a time and at a low priority. Any thread may call. */
#pragma once

#include <pthread.h>

#include "collector/stacks/job.h"
#include "shared/clock.h"

struct unwinder;

/* False if @thread has not ended within a second. */
static inline bool join_unless_stuck(pthread_t thread)
{
	struct timespec until = clock_timespec(clock_ns(CLOCK_REALTIME) + NS_PER_S);

	return !pthread_timedjoin_np(thread, NULL, &until);
}

/* Takes over @helper. */
struct unwinder *unwinder_new(struct helper helper);
/* If its thread is stuck in someone's file system, it is left to the program's exit. */
void unwinder_free(struct unwinder *unwinder);
/* Takes over @job. */
void unwinder_submit(struct unwinder *unwinder, struct stack_job *job);
/* Whether any job has yet to be taken as facts. */
bool unwinder_is_busy(struct unwinder *unwinder);
/* The facts of the jobs that have finished since the last call. */
struct fact_list unwinder_take(struct unwinder *unwinder);
