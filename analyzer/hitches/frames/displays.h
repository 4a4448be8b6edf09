/* Finds the display that a flush is a frame of, and the program that drives it. */
#pragma once

#include "analyzer/hitches/frames/stream.h"
#include "analyzer/trackers/trackers.h"

/* @update is the reply to a flush that showed something new. */
struct frame_stream *displays_take(struct frame_streams *streams, const struct trackers *trackers,
				   const struct gpu_update *update);
