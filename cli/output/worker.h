/*
 * A thread that does blocking work for the one that drains, behind a bounded queue. A full queue
 * refuses the job: whatever happens to a disk or a terminal, the drain never waits for it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct outlet;

/* The first member of a struct that the submitter makes with malloc(), and the outlet frees. */
struct job {
	struct job *next;
	size_t weight; /* toward the outlet's limit; 0 is always accepted */
	void (*run)(struct job *job);
};

struct outlet *outlet_new(const char *name, size_t limit);
/* Would it take a job of this weight? Only the submitter can make the answer untrue. */
bool outlet_has_room(struct outlet *outlet, size_t weight);
/* False, with the job still the caller's, if there is no room. From any thread. */
bool outlet_submit(struct outlet *outlet, struct job *job);
/* Has it finished every job? True of NULL. */
bool outlet_is_idle(struct outlet *outlet);
uint64_t outlet_cpu_ns(const struct outlet *outlet);
/* Waits for its jobs. */
void outlet_free(struct outlet *outlet);
