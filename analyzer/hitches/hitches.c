#include "analyzer/hitches/hitches.h"

#include <stdlib.h>
#include <utlist.h>

#include "analyzer/hitches/freeze.h"
#include "analyzer/hitches/suspects.h"
#include "shared/memory.h"

void hitches_init(struct hitches *hitches, struct trackers *trackers,
		  const struct hitches_config *config)
{
	*hitches = (struct hitches){ .config = *config, .trackers = trackers };
	hitches->ledger.streams = &hitches->streams;
	hitches->ledger.timeline = &trackers->timeline;
	hitches->replies.ring = memory_zeroed(REPLIES_MAX, sizeof(struct reply));
}

void hitches_exit(struct hitches *hitches)
{
	suspects_exit(hitches);
	while (hitches->streams.list)
		streams_remove(&hitches->streams, hitches->streams.list);
	ledger_exit(&hitches->ledger);
	free(hitches->replies.ring);
}

void hitches_note(struct hitches *hitches, const struct event *event)
{
	hitch_facts_note(&hitches->ledger.facts, event);
	if (event->kind == EVENT_HELD)
		freeze_note_held(hitches, &event->held);
}

/* A hole shows only at the next event of its kind, which may come after the hitch was found. */
static void withdraw_unsupported(struct hitches *hitches)
{
	const struct timeline *timeline = &hitches->trackers->timeline;

	for (unsigned int kind = 0; kind < NEED_KINDS; kind++)
		if ((NEED_CPUS | NEED_GPU | NEED_SCHED) & 1U << kind)
			ledger_withdraw(&hitches->ledger, timeline->new_hole_start_ns[kind],
					timeline->hole_end_ns[kind]);
}

static void check_freezes(struct hitches *hitches, uint32_t hung, bool trace_ends)
{
	const struct gpu *gpu = &hitches->trackers->gpu;

	/* From the last to the first, so that a display can learn what froze its clients. */
	for (struct frame_stream *first = hitches->streams.list,
				 *stream = first ? first->prev : NULL;
	     stream; stream = stream == first ? NULL : stream->prev)
		freeze_check(hitches, stream, hung >> gpu_device_index(gpu, stream->device) & 1,
			     trace_ends);
}

void hitches_tick(struct hitches *hitches, uint32_t hung)
{
	check_freezes(hitches, hung, false);
	suspects_decide(hitches, false);
	withdraw_unsupported(hitches);
	ledger_tick(&hitches->ledger, suspects_earliest_ns(hitches));
}

void hitches_finish(struct hitches *hitches, uint32_t hung)
{
	check_freezes(hitches, hung, true);
	suspects_decide(hitches, true);
	withdraw_unsupported(hitches);
	ledger_finish(&hitches->ledger);
}
