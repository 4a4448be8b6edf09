/*
 * Measures how late our timer fired, leaving out what the guest itself explains. The rest is the
 * sign of a pause of the whole VM. Call it only from the thread that it measures.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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
uint64_t lateness_measure_ns(struct lateness *lateness, uint64_t due_ns, unsigned int sleeps,
			     uint64_t now_ns);
