/*
 * A thread that does blocking work for the draining thread, from a bounded queue. A full queue
 * refuses the job: whatever happens to a disk or a terminal, the drain never waits for it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct io_worker;

/* The first member of a struct that the submitter allocates, and the worker frees. */
struct job {
	struct job *next;
	size_t weight; /* toward the io_worker's limit; 0 is always accepted */
	void (*run)(struct job *job);
};

struct io_worker *io_worker_new(const char *name, size_t limit);
/* Would it take a job of this weight? A yes holds until the next submit. */
bool io_worker_has_room(struct io_worker *io_worker, size_t weight);
/* False, with the job still the caller's, if there is no room. From any thread. */
bool io_worker_submit(struct io_worker *io_worker, struct job *job);
/* Has it finished every job? True of NULL. */
bool io_worker_is_idle(struct io_worker *io_worker);
uint64_t io_worker_cpu_ns(const struct io_worker *io_worker);
/* Waits for its jobs. */
void io_worker_free(struct io_worker *io_worker);
