/* A trace.dat or ftrace text, told apart by content, as a stream of events in time order. */
#pragma once

#include <sys/types.h>

#include "collector/merge.h"

struct trace_file;

struct trace_file_info {
	char kernel[80]; /* the release; empty if the file does not say */
	char warning[256]; /* for the user, though the file is whole; empty if none */
	struct merge_counters counters;
	uint64_t unread_lines; /* text: neither events nor anything else that tracers write */
	char first_unread_line[160]; /* its number and its start */
	uint64_t bytes_read, bytes; /* for showing progress; bytes is 0 if unknown */
};

/*
 * @fd stays the caller's, and may be a pipe. The caller has already read its first @head_size
 * bytes (at least 64, unless the input is shorter) into @head.
 */
int trace_file_open(struct trace_file **file, int fd, const void *head, size_t head_size,
		    struct problem *problem);
void trace_file_close(struct trace_file *file);

/* Up to @room events; 0 at the end of all that is intact. */
size_t trace_file_read(struct trace_file *file, struct event *events, size_t room);
/*
 * On what has been read so far: 0 if the file was whole; -EBADMSG, saying where it broke, if the
 * events were only the intact part; -ENOMSG if it was no trace at all.
 */
int trace_file_verdict(const struct trace_file *file, struct problem *problem);
const struct trace_file_info *trace_file_info(struct trace_file *file);
