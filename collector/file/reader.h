/* The reader for one file format. Its functions behave as their namesakes in trace_file.h. */
#pragma once

#include "collector/pages/merge.h"
#include "shared/io/input.h"

/* Clocks wobble, and those of different CPUs disagree. A longer step back than this is damage. */
#define TRACE_BACKWARD_MAX_NS NS_PER_S

struct trace_file_info {
	char kernel[80]; /* the release; empty if the file does not say */
	char warning[512]; /* what the user should know of an undamaged file, or empty */
	struct merge_counters counters;
	uint64_t unread_lines; /* text: neither events nor anything else that tracers write */
	char first_unread_line[160]; /* its number and its start */
	uint64_t bytes_read, bytes; /* for showing progress; bytes is 0 if unknown */
};

struct trace_reader {
	/* Keeps @info up to date until close, which is called even if this fails. */
	int (*open)(void **state, struct input *input, struct trace_file_info *info,
		    struct problem *problem);
	size_t (*read)(void *state, struct event *events, size_t room);
	int (*status)(const void *state, struct problem *problem);
	void (*close)(void *state);
};

extern const struct trace_reader dat_reader, perfetto_reader, text_reader;

/* Adds to info->warning, as far as there is room. */
void trace_reader_warn(struct trace_file_info *info, const char *format, ...) PRINTF_LIKE(2);
