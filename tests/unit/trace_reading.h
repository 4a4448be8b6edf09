/* All that trace_file gives for one input. */
#pragma once

#include "collector/file/trace_file.h"

struct reading {
	int error; /* from the open, or else from trace_file_status() */
	struct problem problem;
	struct trace_file_info info;
	struct event *events;
	size_t count;
};

/* These free the events of an earlier reading, so @reading starts zeroed. */
void reading_from_fd(struct reading *reading, int fd);
void reading_from_bytes(struct reading *reading, const void *bytes, size_t size);
void reading_free(struct reading *reading);

size_t reading_count(const struct reading *reading, enum event_kind kind);
/* The @nth of its kind, from 0. Aborts if there is none. */
const struct event *reading_find(const struct reading *reading, enum event_kind kind, size_t nth);
uint64_t reading_lost(const struct reading *reading);
