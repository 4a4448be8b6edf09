/* Sorts the time of a gap into chosen, forced and unknown, and says what the forced time was. */
#pragma once

#include "analyzer/hitches/frames/stream.h"
#include "analyzer/hitches/time/walk.h"

struct gap_times {
	uint64_t length_ns;
	/* Sleep by choice beyond an ordinary frame's, and the ordinary work between such sleeps. */
	uint64_t chosen_ns;
	uint64_t unknown_ns;
	/* Parts of the rest, which was forced. They may overlap. */
	uint64_t work_ns; /* computing and I/O, which a program also does when it is not drawing */
	uint64_t clients_ns; /* in other programs */
};

/* An ordinary frame. All zeros if there is none. */
struct usual_frame {
	uint64_t cause_ns[CAUSE_COUNT + 1], forced_ns;
	unsigned int sleeps;
};

struct measurement {
	struct gap_times times;
	struct breakdown breakdown;
	int32_t client; /* the other process through which the cause was reached, or 0 */
};

/* The route from @frame, which is one of @stream's. False if its reply is no longer kept. */
bool measure_route(const struct evidence *evidence, const struct frame_stream *stream,
		   const struct stream_frame *frame, struct route *route);
struct usual_frame measure_usual(const struct evidence *evidence,
				 const struct frame_stream *stream);
/*
 * Walks @route over the time of @gap, and fills in @gap's explanation. If @holdup is not NULL and
 * much of the time seems chosen, it walks the thread *@holdup instead, which it finds if that is 0;
 * -1 is none.
 */
void measure_gap(const struct evidence *evidence, const struct route *route,
		 const struct usual_frame *usual, int32_t *holdup, struct hitch *gap,
		 struct measurement *result);
