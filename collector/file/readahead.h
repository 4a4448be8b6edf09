/*
 * Reads a source of events in a thread of its own, a few batches ahead of the caller. Unpacking and
 * decoding a file take about as long as analysing it, and the two can run side by side.
 */
#pragma once

#include <stddef.h>

#include "shared/event.h"

struct readahead;

/* Up to @room events; 0 at the end. */
typedef size_t readahead_source(void *context, struct event *events, size_t room);

/* Unless @threaded, nothing is read before it is asked for. Use that if a read could block. */
struct readahead *readahead_start(readahead_source *read, void *context, bool threaded);
/* Returns the size of the next batch, or 0 at the end. It is the caller's until the next call. */
size_t readahead_next(struct readahead *ahead, struct event **events);
/* After this, the thread leaves the source alone until the next readahead_next(). */
void readahead_wait(struct readahead *ahead);
void readahead_stop(struct readahead *ahead);
