/* Runs of slow frames, which make a low frame rate. */
#pragma once

#include "analyzer/hitches/finder.h"

/* Takes a frame that was too quick to need a walk. */
void slow_note_quick(struct frame_stream *stream);
/* Takes any other. Passes it to the listener if it belongs to a run that is long enough. */
void slow_note_frame(struct hitches *hitches, struct frame_stream *stream,
		     const struct breakdown *breakdown, const struct gap *gap);
