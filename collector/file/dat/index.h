/* All that a trace.dat says besides its events: formats, task names, and where the data is. */
#pragma once

#include "collector/events/catalog.h"
#include "collector/file/dat/input.h"

#define DAT_NAME_SIZE 256
#define DAT_CLOCK_SIZE 32

/* One tracefs instance. */
struct dat_buffer {
	char name[DAT_NAME_SIZE]; /* empty for the top level */
	char clock[DAT_CLOCK_SIZE]; /* empty if it is that of the whole file */
	uint32_t page_size;
	bool compressed;
	uint64_t saved_time, events; /* see struct dat_statistics */
};

/* What the kernel's statistics say of one instance. They come before its buffer in the file. */
struct dat_statistics {
	char instance[DAT_NAME_SIZE];
	uint64_t saved_time; /* when they were read, on the instance's clock; 0 if unknown */
	uint64_t events; /* read, or still to be read, at that time */
	uint64_t *dropped; /* events that found no room, for each of CPUS_MAX; or NULL */
};

/* One CPU's data in one buffer. */
struct dat_extent {
	uint64_t offset, size; /* with the chunk count, if compressed */
	uint64_t lost_after; /* events that were dropped after its last page */
	unsigned int buffer, cpu;
	bool cut; /* the end of the data is missing */
};

struct dat_index {
	struct dat_input *input;
	struct catalog *catalog;
	uint32_t page_size;
	uint32_t cpus; /* 0 if the file does not say */
	char clock[DAT_CLOCK_SIZE], kernel[80];
	char *cmdlines; /* lines of "TID NAME", or NULL */
	bool has_clock_option, has_latency_text;
	bool ours, unclosed; /* vgpumon wrote it; and did not get to close it */
	uint64_t kernel_lost; /* by the kernel's statistics, over all buffers */
	struct dat_statistics statistics[DAT_BUFFERS_MAX]; /* the top level's first */
	unsigned int last_statistics;
	uint64_t systems; /* how many groups of event formats it lists */
	uint32_t tick_multiplier, tick_shift; /* ns = ticks * multiplier >> shift, unless it is 0 */
	int64_t time_offset_ns;
	uint64_t sections[DAT_IDS]; /* version 7: where each is, or 0 */
	uint64_t option_bytes; /* version 7: in the lists read so far */
	struct dat_buffer buffers[DAT_BUFFERS_MAX];
	struct dat_extent *extents;
	unsigned int buffer_count, extent_count;
	int refusal; /* -errno once the file is past a limit, or of a kind that cannot be read */
	struct problem why_refused;
};

/*
 * Checks an index that v6.c or v7.c has filled, starting from zeros and @input, with the functions
 * below. Fails only if no event can be read; lesser damage is noted in @input.
 */
int dat_index_finish(struct dat_index *index, struct problem *problem);
void dat_index_exit(struct dat_index *index);

void dat_index_read_header_info(struct dat_index *index, struct dat_cursor *cursor);
void dat_index_read_formats(struct dat_index *index, struct dat_cursor *cursor);
void dat_index_read_cmdlines(struct dat_index *index, struct dat_cursor *cursor);
/* If the file is past a limit, these three set the index's refusal and return false. */
bool dat_index_check_limit(struct dat_index *index, uint64_t count, uint64_t limit,
			   const char *what);
bool dat_index_add_buffer(struct dat_index *index, const struct dat_buffer *buffer);
/* Adds @extent to the buffer that was added last. */
bool dat_index_add_extent(struct dat_index *index, struct dat_extent extent);
