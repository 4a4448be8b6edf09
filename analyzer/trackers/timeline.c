#include "analyzer/trackers/timeline.h"

/* The kernel's loss counters are read apart from the pages, and may show a loss this much later. */
#define COUNTERS_LAG_NS (2 * NS_PER_S)

/* Events that the kernel dropped, rather than overwrote, leave no mark on any page. */
static bool is_unmarked(const struct timeline *timeline)
{
	return timeline->lost_by_kernel > timeline->lost_by_pages &&
	       (!timeline->gaps || timeline->now_ns > timeline->loss_end_ns + COUNTERS_LAG_NS);
}

uint64_t timeline_hole_end_ns(const struct timeline *timeline, unsigned int needs)
{
	uint64_t end_ns = 0;

	for (needs |= NEED_CPUS; needs; needs &= needs - 1)
		end_ns = MAX(end_ns, timeline->hole_end_ns[__builtin_ctz(needs)]);
	return end_ns;
}

void timeline_note_missing(struct timeline *timeline, unsigned int needs, uint64_t from_ns,
			   uint64_t until_ns)
{
	/* What was taken for a pause of the VM was a cut, and anything may have happened in it. */
	if (timeline->pause_end_ns > from_ns)
		needs |= NEED_GPU | NEED_SCHED;
	for (unsigned int kind = 0; kind < NEED_KINDS; kind++) {
		uint64_t *start_ns = &timeline->new_hole_start_ns[kind];

		if (!(needs & 1U << kind))
			continue;
		*start_ns = timeline->new_holes & 1U << kind ? MIN(*start_ns, from_ns) : from_ns;
		/* Only an absent CPU leaves a hole open, for a later call to close. */
		if (1U << kind == NEED_CPUS)
			timeline->hole_end_ns[kind] = until_ns;
		else
			timeline->hole_end_ns[kind] =
				MAX(timeline->hole_end_ns[kind], MIN(until_ns, timeline->now_ns));
	}
	timeline->new_holes |= needs;
}

void timeline_note(struct timeline *timeline, const struct event *event)
{
	switch (event->kind) {
	case EVENT_LOSS:
	case EVENT_GAP:
		timeline->gaps++;
		timeline->lost_by_pages += event->kind == EVENT_LOSS ? event->span.lost : 0;
		/* Past the event's own time, even where the span has no length. */
		timeline->loss_end_ns = MAX(MAX(timeline->loss_end_ns, event->time_ns + 1),
					    MIN(event->span.until_ns, TIME_MAX_NS));
		break;
	case EVENT_START:
		timeline->wall_start_ns =
			excess(event->start.wall_ns, timeline_elapsed_ns(timeline));
		timeline->has_heartbeat = true;
		timeline->recorded |= NEED_HEARTBEAT | (event->start.sched ? NEED_SCHED : 0);
		break;
	case EVENT_HEARTBEAT:
		timeline->has_heartbeat = true;
		timeline->recorded |= NEED_HEARTBEAT;
		timeline->sign_of_life_ns = event->time_ns;
		timeline->lost_by_kernel += event->heartbeat.lost;
		if (event->heartbeat.lost && is_unmarked(timeline)) {
			timeline->gaps++;
			timeline->loss_end_ns = event->time_ns + 1;
		}
		break;
	case EVENT_LATE:
		timeline->late_from_ns = event->time_ns;
		timeline->late_until_ns = event->span.until_ns;
		break;
	default:
		break;
	}
}

uint64_t timeline_overdue_silence_ns(const struct timeline *timeline, uint64_t until_ns)
{
	return overlap_ns(timeline->sign_of_life_ns, until_ns, timeline->late_from_ns,
			  timeline->late_until_ns);
}
