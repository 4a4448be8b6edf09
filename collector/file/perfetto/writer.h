/*
 * Writes events as a Perfetto trace, so that Perfetto draws its CPU, thread and process tracks, and
 * vgpumon reads the same events back.
 */
#pragma once

#include "shared/event.h"
#include "shared/io/sink.h"

struct perfetto_writer;

/* @release is the kernel's, or empty. */
struct perfetto_writer *perfetto_writer_new(struct sink sink, const char *release);
/* Times must not fall. */
void perfetto_writer_add(struct perfetto_writer *writer, const struct event *event);
/* For an event from before the trace's @start_ns: if it still holds then, it is written there. */
void perfetto_writer_carry(struct perfetto_writer *writer, const struct event *event,
			   uint64_t start_ns);
/* Writes what is held, so that a live file is current. */
void perfetto_writer_flush(struct perfetto_writer *writer);
/* Flushes it, and frees it. */
void perfetto_writer_finish(struct perfetto_writer *writer);
