/* Makes a gap of each interval between a stream's frames, and watches what follows it. */
#pragma once

#include "analyzer/hitches/verdict/gap.h"

/* @frame has just come. Returns the verdict, as it stands, on the interval that it ends. */
enum gap_verdict intervals_take_frame(struct hitches *hitches, struct frame_stream *stream,
				      const struct stream_frame *frame);
/* Looks at the time since @stream's last frame. */
void intervals_tick(struct hitches *hitches, struct frame_stream *stream);
