/*
 * Every CPU's ring buffer, as pages on demand. The merge pulls them a batch at a time, so however
 * much the kernel holds, little of it is ever in our memory.
 */
#pragma once

#include <poll.h>

#include "collector/live/tracefs/events.h"
#include "collector/live/tracefs/sweep.h"

struct reader_cpu {
	struct sweep sweep;
	int stats_fd;
	uint8_t order[SWEEP_PAGES_MAX]; /* the batch's pages, oldest first */
	unsigned int count, taken;
	bool in_use; /* the merge still holds a page of the batch */
	bool empty; /* its buffer has been seen empty in this round */
	uint64_t pages, round_pages, most_round_pages;
	uint64_t lost; /* the kernel's count, when last read */
};

struct reader {
	struct reader_cpu *cpus;
	unsigned int cpu_count, batch_pages;
	struct sweeper sweeper;
	struct events *events;
	unsigned int watched_cpu;
	uint64_t watched_events; /* its count of read events, at the last reader_was_cleared() */
	int error; /* of the latest read that failed, until the caller clears it */
	bool saw_loss; /* in a page's header, since reader_count_lost() */
};

int reader_init(struct reader *reader, struct events *events, bool want_ring,
		struct problem *problem);
/* Closes the files, and keeps the figures. Both are safe after a failed init. */
void reader_close(struct reader *reader);
void reader_exit(struct reader *reader);

/* One for each CPU. They poll ready when a buffer is filling. */
void reader_fill_pollfds(const struct reader *reader, struct pollfd *fds);
void reader_begin_round(struct reader *reader);
/* The next() of a struct page_source. */
const void *reader_next(struct reader *reader, unsigned int cpu);

/* How many more events the kernel says it has lost. A page does not always carry the count. */
uint64_t reader_count_lost(struct reader *reader);
/* Whether someone else has cleared the buffers. No page shows that. */
bool reader_was_cleared(struct reader *reader);
