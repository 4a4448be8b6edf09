/* Judges a gap that has not ended, by the present state of the stream's threads. */
#pragma once

#include "analyzer/hitches/gap.h"

/* @host_hung: another rule has found that the host of its device has stopped answering. */
void freeze_check(struct hitches *hitches, struct frame_stream *stream, bool host_hung,
		  bool trace_ends);
/* A thread that /proc shows to be held. Its freeze may have begun before the trace did. */
void freeze_note_held(struct hitches *hitches, const struct event_held *held);
