#include "analyzer/hitches/verdict/held.h"

#include <utlist.h>

static bool is_from_proc(const struct gap *gap)
{
	return !gap->hitch.stream_count && !gap->hitch.presses && !gap->hitch.ended;
}

static void take(struct hitches *hitches, const struct event_held *held, enum step_state state,
		 int32_t holder_tid)
{
	const struct timeline *timeline = &hitches->trackers->timeline;
	const struct frame_stream *stream = streams_of_process(&hitches->streams, held->pid);
	uint64_t since_ns = MAX(held->since_ns, timeline->start_ns);
	uint64_t length_ns = excess(timeline->now_ns, since_ns);
	struct actor actor = actor_of(&hitches->trackers->tasks, held->tid);
	struct actor holder = actor_of(&hitches->trackers->tasks, holder_tid);
	struct gap *gap;

	/* Only a program's main thread speaks for it, and only if no frame has come since. */
	if (held->tid != held->pid || length_ns < FREEZE_NS ||
	    (stream && stream_frame(stream, 0)->time_ns > since_ns + FREEZE_NS / 4))
		return;
	if (!actor.thread.id) {
		actor.thread.id = held->tid;
		memcpy(actor.thread.name, held->name, TASK_NAME_SIZE);
		actor.process = actor.thread;
	}
	DL_FOREACH(hitches->gaps, gap)
		if (is_from_proc(gap) && gap->hitch.own.thread.id == held->tid &&
		    gap->hitch.start_ns == since_ns)
			break;
	if (!gap && !(gap = gaps_add(hitches, &(struct gap){ 0 })))
		return;
	gap->hitch = (struct hitch){
		.start_ns = since_ns,
		.duration_ns = length_ns,
		.pace_ns = UNKNOWN,
		.on_display = held->master || (stream && stream_is_display(stream)),
		.device = stream ? stream->device : -1,
		.own = actor,
		.cause = step_kinds[state].cause,
		.state = state,
		.cause_ns = length_ns,
		.culprit = actor,
		.waiter = actor,
		.lock_holder = holder,
		.path = { { .start_ns = since_ns,
			    .duration_ns = length_ns,
			    .state = state,
			    .actor = actor,
			    .holder = holder } },
		.step_count = 1,
		.stacks = hitches->stacks,
	};
	if (state != STEP_STOPPED)
		memcpy(gap->hitch.function, held->function, sizeof(held->function));
	if (state == STEP_BLOCKED && !held->function[0])
		gap->hitch.doubt = "/proc does not say where it is blocked, so it may be waiting "
				   "for the host.";
	gap->evidence = (struct gap_case){ .times.length_ns = length_ns,
					   .pace_ns = UNKNOWN,
					   .before = COURSE_MOVING,
					   .after = COURSE_MOVING };
	gap_judge(hitches, gap);
	gap->is_shown = gap->verdict == GAP_HITCH;
	gap_want_stacks(hitches, gap);
}

void held_take(struct hitches *hitches, const struct event *event)
{
	const struct tasks *tasks = &hitches->trackers->tasks;
	const struct event_lock_wait *wait = &event->lock_wait;
	enum step_state state;
	int32_t circle[CIRCLE_MAX];

	if (event->kind == EVENT_LOCK_WAIT) {
		if (sleep_facts_circle(&hitches->evidence.facts, tasks, wait->tid, circle))
			take(hitches,
			     &(struct event_held){ .since_ns =
							   tasks_find(tasks, wait->tid)->left_ns,
						   .tid = wait->tid,
						   .pid = wait->pid },
			     STEP_LOCKED, wait->owner_tid);
		return;
	}
	state = sleep_state_in(event->held.function);
	if (event->held.state == END_STOPPED && state != STEP_FROZEN)
		state = STEP_STOPPED;
	/* A wait for the device is left to the rules on hangs. */
	if (state != STEP_HOST)
		take(hitches, &event->held, state == STEP_UNKNOWN ? STEP_BLOCKED : state, 0);
}

void held_tick(struct hitches *hitches)
{
	struct gap *gap;

	DL_FOREACH(hitches->gaps, gap)
		if (is_from_proc(gap) &&
		    hitches->trackers->timeline.now_ns > hitch_end_ns(&gap->hitch) + FACT_LAPSE_NS)
			gap->hitch.ended = gap->is_decided = true;
}
