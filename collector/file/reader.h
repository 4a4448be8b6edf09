/* What trace_file asks of the reader for each kind of file. See trace_file.h for the meanings. */
#pragma once

#include "collector/file/trace_file.h"

struct trace_reader {
	/* Keeps @info up to date until close, which is called even if this fails. */
	int (*open)(void **state, int fd, const void *head, size_t head_size,
		    struct trace_file_info *info, struct problem *problem);
	size_t (*read)(void *state, struct event *events, size_t room);
	int (*verdict)(const void *state, struct problem *problem);
	void (*close)(void *state);
};

extern const struct trace_reader dat_reader, text_reader;

/* Adds to info->warning, as far as there is room. */
void trace_reader_warn(struct trace_file_info *info, const char *format, ...) PRINTF_LIKE(2);
