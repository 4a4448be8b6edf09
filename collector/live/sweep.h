/* Reads whatever pages are waiting in some CPUs' trace_pipe_raw files, and never waits for more. */
#pragma once

#include <liburing.h>
#include <stdbool.h>

/* All sweeps of one call together: a read for each page, and a cancel for each file. */
#define SWEEP_ENTRIES 256
#define SWEEP_PAGES_MAX 64

struct sweep {
	int fd;
	uint8_t *memory; /* for @wanted pages */
	unsigned int wanted;
	uint64_t filled; /* out: bit n is set if page n was read */
	bool absent; /* out: the CPU has no buffer yet */
};

struct sweeper {
	struct io_uring ring;
	bool has_ring;
	size_t page_size;
	uint64_t calls; /* to the kernel */
};

/* Returns 0, or why io_uring cannot be used; plain reads then do the work. @fd is any CPU's file.
 */
int sweeper_init(struct sweeper *sweeper, size_t page_size, bool want_ring, int fd);
void sweeper_exit(struct sweeper *sweeper);
void sweeper_run(struct sweeper *sweeper, struct sweep *const *sweeps, size_t count);
