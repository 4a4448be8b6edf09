/*
 * The trace's present time, and the spans that cannot be trusted: lost events, gaps in which
 * vgpumon could not read the trace, and pauses of the whole VM. Every other tracker reads it.
 */
#pragma once

#include "analyzer/rolling.h"
#include "shared/event.h"
#include "shared/util.h"

/* The kinds of evidence that a conclusion may rest on. */
enum need {
	NEED_CPUS = 1 << 0, /* every CPU is in the trace; all conclusions need this */
	NEED_COMMANDS = 1 << 1,
	NEED_REPLIES = 1 << 2,
	NEED_SWITCHES = 1 << 3,
	NEED_WAKEUPS = 1 << 4,
	NEED_BODIES = 1 << 5, /* the cmd_body probe */
	NEED_FENCE_WAITS = 1 << 6,
	NEED_HEARTBEAT = 1 << 7,
	NEED_WAKERS = 1 << 8, /* sched_waking with its interrupt flags, which shows who woke whom */
};

#define NEED_KINDS 9
#define NEED_GPU (NEED_COMMANDS | NEED_REPLIES)
#define NEED_SCHED (NEED_SWITCHES | NEED_WAKEUPS)

struct timeline {
	uint64_t start_ns, now_ns;
	uint64_t from_ns; /* figures count from here: start_ns, or later with --from */
	uint64_t slot_ns, slot; /* see rolling.h */
	uint64_t wall_start_ns; /* 0 if unknown */

	uint64_t loss_end_ns; /* of the latest loss or gap; in the future during one */
	uint64_t pause_end_ns;
	uint64_t sign_of_life_ns; /* the last event from any CPU, or heartbeat */
	uint64_t late_from_ns, late_until_ns; /* the last time that our own timer was late */
	bool started, has_heartbeat;

	/* A hole is a span in which events of some kind are missing, though no loss is marked. */
	unsigned int recorded; /* the kinds that the trace has at all */
	uint64_t hole_end_ns[NEED_KINDS]; /* of the latest hole; in the future during one */
	unsigned int new_holes; /* the kinds with a hole that the rules have yet to learn of */
	uint64_t new_hole_start_ns[NEED_KINDS];

	uint64_t events, gaps;
	uint64_t lost_by_pages, lost_by_kernel;
};

static inline uint64_t timeline_elapsed_ns(const struct timeline *timeline)
{
	return timeline->now_ns - timeline->start_ns;
}

/* False before --from, when everything is tracked and nothing is counted. */
static inline bool timeline_is_counting(const struct timeline *timeline)
{
	return timeline->slot != ROLLING_UNCOUNTED;
}

/* The time that the figures cover; UNKNOWN before --from. */
static inline uint64_t timeline_counted_ns(const struct timeline *timeline)
{
	return timeline_is_counting(timeline) ? timeline->now_ns - timeline->from_ns : UNKNOWN;
}

/* Is there no marked loss from @since_ns until now? See also timeline_recorded_since(). */
static inline bool timeline_whole_since(const struct timeline *timeline, uint64_t since_ns)
{
	return since_ns >= timeline->loss_end_ns;
}

/* The time since which no event has been lost and the VM has not paused. */
static inline uint64_t timeline_trusted_ns(const struct timeline *timeline)
{
	return MAX(timeline->loss_end_ns, timeline->pause_end_ns);
}

/* Either may be short: a full page has no room for a count, and only live runs have counters. */
static inline uint64_t timeline_lost_events(const struct timeline *timeline)
{
	return MAX(timeline->lost_by_pages, timeline->lost_by_kernel);
}

/* The end of the latest hole in any of the kinds @needs, or 0. */
uint64_t timeline_hole_end_ns(const struct timeline *timeline, unsigned int needs);

/*
 * Has the trace had every event of the kinds @needs from @since_ns until now, as far as can be
 * told? A hole shows only at the next event of its kind, so the answer may change later.
 */
static inline bool timeline_recorded_since(const struct timeline *timeline, unsigned int needs,
					   uint64_t since_ns)
{
	return (timeline->recorded & needs) == needs && timeline_whole_since(timeline, since_ns) &&
	       since_ns >= timeline_hole_end_ns(timeline, needs);
}

/* Notes a hole in each of the kinds @needs. */
void timeline_note_missing(struct timeline *timeline, unsigned int needs, uint64_t from_ns,
			   uint64_t until_ns);
/* Takes LOSS, GAP, START, HEARTBEAT and LATE. */
void timeline_note(struct timeline *timeline, const struct event *event);
/* For how long, up to @until_ns, our timer was overdue while no CPU had an event. */
uint64_t timeline_overdue_silence_ns(const struct timeline *timeline, uint64_t until_ns);
