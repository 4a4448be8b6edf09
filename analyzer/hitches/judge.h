/* Judges the gap before each frame: on time, late, slow, idle, or a hitch. */
#pragma once

#include "analyzer/hitches/finder.h"

/* Judges and counts the frame that the reply numbered @number ends, and fills in @frame's times. */
void judge_frame(struct hitches *hitches, struct frame_stream *stream, uint32_t number,
		 struct frame *frame);
