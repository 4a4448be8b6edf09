/* The one rule by which every gap is judged, whether it has ended or not. */
#pragma once

#include "analyzer/hitches/time/measure.h"

struct gap_limits {
	uint64_t min_ns, paces; /* a hitch is at least this long, and this many usual intervals */
};

/* What the stream was doing on one side of a gap. */
enum course {
	COURSE_STILL,
	COURSE_MOVING, /* after a gap that has not ended: it is still held up */
	COURSE_UNSEEN, /* the trace does not reach that far */
};

struct gap_case {
	struct gap_times times;
	uint64_t pace_ns; /* or UNKNOWN */
	enum course before, after;
	bool excuses_others; /* the time in other programs is theirs to answer for */
};

/* From the healthiest to the least. */
enum gap_verdict {
	GAP_IDLE, /* it ends the animation */
	GAP_UNEVEN, /* idle too, but too short for that */
	GAP_ON_TIME,
	GAP_LATE,
	GAP_UNEXPLAINED,
	GAP_HITCH,
};

/* How long a gap must be to be a hitch, and to be late. */
uint64_t verdict_hitch_ns(const struct gap_limits *limits, uint64_t pace_ns);
uint64_t verdict_late_ns(uint64_t pace_ns);
enum gap_verdict verdict_of(const struct gap_limits *limits, const struct gap_case *gap);
