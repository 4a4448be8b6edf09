/*
 * What /proc says of threads that are older than the trace: their processes, and whether any is
 * stuck in a hang whose start we did not see. Only files that take no lock of the thread's are
 * read: comm, wchan and status, never stat or cmdline.
 */
#pragma once

#include "collector/live/devices.h"

#define SUSPECTS_MAX 16

struct suspect {
	struct event_stuck fact;
	int32_t pid;
	uint64_t sleeps; /* how often it had gone to sleep when first seen */
	uint64_t fence; /* for one that waits on a fence, the last that came back; or UNKNOWN */
};

/* All zeros is an empty one. */
struct threads {
	struct suspect suspects[SUSPECTS_MAX];
	unsigned int count;
};

/* Are /proc's ids the kernel's own, as the trace's are? Not inside a PID namespace. */
bool threads_are_visible(void);
/* Looks for suspects. With @facts, also tells of every thread, as of @time_ns. */
void threads_scan(struct threads *threads, const struct devices *devices, struct facts *facts,
		  uint64_t time_ns);
/* Tells of the suspects that have still not moved, and forgets the others. */
void threads_check(struct threads *threads, const struct devices *devices, struct facts *facts,
		   uint64_t time_ns);
