/*
 * How much of our timer's lateness the guest cannot account for, which is the sign of a pause of
 * the whole VM. All calls are of the one thread that it measures.
 */
#pragma once

#include "collector/live/live.h"

struct lateness {
	int schedstat_fd;
	bool sched; /* scheduler events will show whether other tasks had the CPU */
	uint64_t own_ns; /* how long this thread had run, or waited to, at the last measure */
	uint64_t sleeps; /* how often it had slept, at the last mark */
};

void lateness_init(struct lateness *lateness, bool sched);
void lateness_exit(struct lateness *lateness);
/* Sleeps until now are accounted for. */
void lateness_mark(struct lateness *lateness);
uint64_t lateness_measure_ns(struct lateness *lateness, const struct live_wake *wake,
			     uint64_t now_ns);
