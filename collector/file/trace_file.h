/* A trace.dat, text or Perfetto trace, told apart by content, as events in time order. */
#pragma once

#include "collector/file/reader.h"

struct trace_file;

/*
 * Fails for an archive or another kind of file that must be converted first. @arguments are those
 * with which vgpumon would then read it from a pipe.
 */
int trace_file_check_wrapping(const struct input *input, const char *arguments,
			      struct problem *problem);
/* @input must be unread. It stays the caller's, and must outlive the file. */
int trace_file_open(struct trace_file **file, struct input *input, struct problem *problem);
void trace_file_close(struct trace_file *file);

/* Up to @room events; 0 at the end of all that is intact. */
size_t trace_file_read(struct trace_file *file, struct event *events, size_t room);
/*
 * Judges what has been read so far. Returns 0 if it was sound; -EBADMSG, saying where it broke, if
 * the events were only the intact part; or -ENOMSG if it was no trace, or was refused.
 */
int trace_file_status(const struct trace_file *file, struct problem *problem);
const struct trace_file_info *trace_file_info(struct trace_file *file);
