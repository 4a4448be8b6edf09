/*
 * Scans /proc for threads that existed before the trace, and for any that wait in a hang of the
 * device whose start we did not see.
 */
#pragma once

#include "collector/live/devices.h"

#define WAITERS_MAX 16

struct waiter {
	struct event_stuck fact;
	uint64_t sleeps; /* how often it had gone to sleep when first seen */
	uint64_t fence; /* if it waits on a fence, the last one signalled; or UNKNOWN */
};

/* Starts zeroed. */
struct threads {
	struct waiter waiters[WAITERS_MAX];
	unsigned int count;
	bool has_wchan; /* some kernels hide it, and then no waiter can be found */
};

/* Looks for waiters. Given @facts, it also adds an EVENT_THREAD for every thread. */
void threads_scan(struct threads *threads, const struct devices *devices, struct facts *facts,
		  uint64_t time_ns);
/* Adds an EVENT_STUCK for each waiter that has still not run, and forgets the others. */
void threads_check(struct threads *threads, const struct devices *devices, struct facts *facts,
		   uint64_t time_ns);
