/* A sweep reads the pages that are ready in one CPU's trace_pipe_raw, and never waits for more. */
#pragma once

#include <liburing.h>
#include <stdbool.h>

/* The limit for one sweeper_run(): an entry for each page, and one to cancel each file. */
#define SWEEP_ENTRIES 256
#define SWEEP_PAGES_MAX 64

struct sweep {
	int fd;
	uint8_t *memory; /* for @wanted pages */
	unsigned int wanted;
	uint64_t filled; /* out: bit n is set if page n was read */
	bool absent; /* out: the CPU has no buffer yet */
	int error; /* out: -errno if a read failed, other than for want of events; or 0 */
};

struct sweeper {
	struct io_uring ring;
	bool has_ring;
	int ring_error; /* why io_uring is not in use, or 0 */
	size_t page_size;
	uint64_t calls; /* system calls */
};

/* Falls back on plain reads if io_uring cannot be used. @fd is any CPU's file. */
void sweeper_init(struct sweeper *sweeper, size_t page_size, bool want_ring, int fd);
void sweeper_exit(struct sweeper *sweeper);
void sweeper_run(struct sweeper *sweeper, struct sweep *const *sweeps, size_t count);
