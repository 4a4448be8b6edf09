/* Runs of slow frames, which make a low frame rate. */
#pragma once

#include "analyzer/hitches/gap.h"

#define SLOW_RUN_FRAMES 8

static inline bool slow_is_lasting(const struct frame_stream *stream)
{
	return stream->slowness == SLOW_RUN_FRAMES;
}

/* Takes a frame that was too quick to need a walk. */
void slow_note_quick(struct frame_stream *stream);
/* Takes any other. Calls hitches->slow() if it belongs to a run that is long enough. */
void slow_note_frame(struct hitches *hitches, struct frame_stream *stream, const struct walk *walk,
		     struct hitch frame);
