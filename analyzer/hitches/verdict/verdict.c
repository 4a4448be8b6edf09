#include "analyzer/hitches/verdict/verdict.h"

/* Nobody sees a frame that is late by less. */
#define LATE_MIN_NS (2 * NS_PER_MS)
/* A program may work this long after its last frame, to save and exit or to begin something else.
 */
#define FINISHING_NS (3 * NS_PER_S)
/* A cursor blinks every 500 to 600 ms. Frames by choice that are further apart are no animation. */
#define IDLE_NS (750 * NS_PER_MS)

uint64_t verdict_hitch_ns(const struct gap_limits *limits, uint64_t pace_ns)
{
	double paced_ns = (double)limits->paces * (double)known_or_zero(pace_ns);

	return MAX(limits->min_ns, (uint64_t)MIN(paced_ns, (double)TIME_MAX_NS));
}

uint64_t verdict_late_ns(uint64_t pace_ns)
{
	return pace_ns == UNKNOWN ? UNKNOWN : pace_ns + MAX(pace_ns / 2, LATE_MIN_NS);
}

/* For a gap that is no hitch, of which @forced_ns is left without its chosen and unknown time. */
static enum gap_verdict verdict_of_frame(const struct gap_limits *limits,
					 const struct gap_case *gap, uint64_t forced_ns)
{
	uint64_t length_ns = gap->times.length_ns, pace_ns = gap->pace_ns;
	bool is_long = length_ns >= verdict_hitch_ns(limits, pace_ns);

	if (is_long && gap->before != COURSE_MOVING)
		return GAP_IDLE;
	if (length_ns > verdict_late_ns(pace_ns)) {
		if (forced_ns > pace_ns + (length_ns - pace_ns) / 2)
			return GAP_LATE;
		if (is_long || gap->after == COURSE_STILL)
			return GAP_IDLE;
	}
	if (pace_ns < limits->min_ns || length_ns < limits->min_ns)
		return GAP_ON_TIME;
	if (length_ns >= IDLE_NS && gap->times.work_ns <= length_ns / 2)
		return GAP_IDLE;
	/* A slow stream's intervals are frame times if they are regular, as those of typing are
	 * not. */
	return gap->times.chosen_ns <= pace_ns / 5 && length_ns >= pace_ns - pace_ns / 5 ?
		       GAP_ON_TIME :
		       GAP_UNEVEN;
}

enum gap_verdict verdict_of(const struct gap_limits *limits, const struct gap_case *gap)
{
	const struct gap_times *times = &gap->times;
	uint64_t hitch_ns = verdict_hitch_ns(limits, gap->pace_ns);
	uint64_t left_ns = excess(times->length_ns, times->chosen_ns),
		 unsure_ns = times->unknown_ns;

	/* A frame that has missed its turn waits for the next. */
	if (times->length_ns >= hitch_ns && times->chosen_ns <= known_or_zero(gap->pace_ns))
		left_ns = times->length_ns;
	if (gap->excuses_others && times->length_ns >= hitch_ns)
		left_ns = excess(left_ns, times->clients_ns);
	/* Work that no animation follows may have been the program finishing. */
	if (gap->after == COURSE_STILL && times->work_ns < FINISHING_NS)
		left_ns = excess(left_ns, times->work_ns);
	else if (gap->after == COURSE_UNSEEN && times->work_ns < FINISHING_NS)
		unsure_ns += times->work_ns;
	/* What is left must still be a hitch, and be a quarter of the gap. */
	hitch_ns = MAX(hitch_ns, times->length_ns / 4);
	if (gap->before == COURSE_STILL || left_ns < hitch_ns)
		return verdict_of_frame(limits, gap, excess(left_ns, unsure_ns));
	return gap->before == COURSE_MOVING && excess(left_ns, unsure_ns) >= hitch_ns ?
		       GAP_HITCH :
		       GAP_UNEXPLAINED;
}
