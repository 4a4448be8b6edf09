/* The pages of a trace.dat's CPUs, a few at a time, as the sources of a merge. */
#pragma once

#include "collector/file/dat/index.h"
#include "collector/pages/merge.h"

struct dat_pages {
	struct dat_index *index;
	struct merge *merge;
	struct dat_stream *streams;
	unsigned int count;
	size_t held; /* bytes allocated for all streams */
	uint64_t bytes_read, bytes;
	uint64_t event_bytes; /* in the pages given so far, once unpacked */
};

/* @kinds has, for each buffer, a bit for each kind of event to give; 0 leaves the buffer out. */
void dat_pages_init(struct dat_pages *pages, struct dat_index *index, const uint64_t *kinds);
void dat_pages_exit(struct dat_pages *pages);
/* As merge_read(). Damage is noted in the index's input. */
size_t dat_pages_read(struct dat_pages *pages, struct event *events, size_t room);
