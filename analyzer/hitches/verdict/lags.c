#include "analyzer/hitches/verdict/lags.h"

#include <stdlib.h>
#include <utlist.h>

#include "shared/memory.h"

/* The fastest typists make half as many in the second for which one is followed. */
#define OPEN_PRESSES_MAX 32

const struct rolling_shape input_shape = { sizeof(struct input_figures), 1 };

/* Its lag is @late_ns if that is not 0, and otherwise that of the first answer that counts. */
static void close_press(struct hitches *hitches, struct press *press, uint64_t late_ns)
{
	struct hitches *books = hitches->books;
	const struct timeline *timeline = &books->trackers->timeline;
	uint64_t lag_ns = late_ns ? late_ns : UNKNOWN;
	bool is_late = press->gap && press->gap->verdict == GAP_HITCH;

	for (const struct hop *hop = press->hops; !late_ns && hop < press->hops + press->hop_count;
	     hop++)
		if (hop->lag_ns && !hop->is_repeat && press_counts(press, hop))
			lag_ns = MIN(lag_ns, hop->lag_ns);
	if (press->time_ns >= timeline->from_ns && press->time_ns <= timeline->now_ns) {
		struct input_figures *figures =
			rolling_at(&books->input, &input_shape, timeline->slot);

		figures->presses++;
		figures->late += is_late;
		if (lag_ns != UNKNOWN)
			histogram_add(&figures->lag_ns, lag_ns);
		books->answers[books->press_count++ % PRESSES_KEPT] =
			(struct answer){ press->time_ns, lag_ns, is_late };
		books->listener.press(books->listener.context, press->time_ns, lag_ns);
	}
	if (press->gap && !is_late)
		gaps_remove(hitches, press->gap);
	else if (press->gap && !hitches->finishing)
		press->gap->hitch.ended = press->gap->is_decided = true;
	DL_DELETE(hitches->presses, press);
	free(press);
}

void lags_take_press(struct hitches *hitches, const struct event *event)
{
	struct press *press;
	unsigned int count;

	DL_COUNT(hitches->presses, press, count);
	/* The first of those that a freeze holds up stands for the rest. */
	if (count == OPEN_PRESSES_MAX)
		close_press(hitches,
			    hitches->presses->gap ? hitches->presses->next : hitches->presses, 0);
	press = memory_zeroed(1, sizeof(*press));
	press_init(press, &hitches->trackers->tasks, &hitches->streams, event);
	DL_APPEND(hitches->presses, press);
	hitches->traces_input = true;
}

/* Begins the gap that leads to @hop, and adds that way back to @route. */
static struct gap trace_back(const struct hitches *hitches, const struct press *press,
			     const struct hop *hop, struct route *route)
{
	const struct tasks *tasks = &hitches->trackers->tasks;
	const struct hop *program = hop, *at = hop;
	const struct frame_stream *display = hitches->streams.list;

	for (; at->parent && route->waypoint_count < WAYPOINTS_MAX; at = at->parent) {
		route->waypoints[route->waypoint_count++] =
			(struct waypoint){ at->from_tid, at->time_ns };
		if (program->kind == HOP_ECHO && at->parent->kind == HOP_PROGRAM)
			program = at->parent;
	}
	/* A server that something else has woken meanwhile gets no wake-up from its reader. */
	if (at == press->hops && press->read_ns && route->waypoint_count < WAYPOINTS_MAX &&
	    press->read_ns <= route->waypoints[route->waypoint_count - 1].time_ns)
		route->waypoints[route->waypoint_count++] =
			(struct waypoint){ press->reader_tid, press->read_ns };
	route->own = actor_of(tasks, press->hops[0].tid);
	return (struct gap){ .hitch = { .start_ns = hop->is_repeat ? hop->time_ns : press->time_ns,
					.pace_ns = UNKNOWN,
					.presses = 1,
					.device = display ? display->device : -1,
					.own = actor_of(tasks, program->tid),
					.stacks = hitches->stacks },
			     .evidence = { .pace_ns = UNKNOWN, .before = COURSE_MOVING } };
}

/* The lag is that of whichever program had the press and took the time. */
static void find_program(const struct hitches *hitches, const struct press *press,
			 struct hitch *lag)
{
	for (const struct hop *hop = press->hops + press->hop_count; hop-- > press->hops;)
		if (hop->kind != HOP_WORK && hop->pid == lag->waiter.process.id)
			lag->own = actor_of(&hitches->trackers->tasks, hop->tid);
}

static bool rested_until(const struct hitches *hitches, const struct gap *gap,
			 const struct hitch *lag)
{
	uint64_t before_ns = excess(lag->start_ns, gap->hitch.start_ns);
	uint64_t hitch_ns = verdict_hitch_ns(&hitches->config.limits, gap->hitch.pace_ns);

	/* A gap that rests is no longer measured, so its times are out of date. */
	if (gap->rests && !gap->hitch.ended)
		return gap->hitch.own.process.id == lag->own.process.id;
	return hitch_end_ns(&gap->hitch) > lag->start_ns &&
	       gap->hitch.culprit.process.id == lag->culprit.process.id &&
	       before_ns >= hitches->config.limits.min_ns &&
	       gap->evidence.times.chosen_ns > MAX(before_ns / 2, excess(before_ns, hitch_ns));
}

/* A stream that rested until the press had ended its animation, so @lag is not its freeze too. */
static void excuse_rests(struct hitches *hitches, const struct hitch *lag)
{
	struct gap *gap;

	DL_FOREACH(hitches->gaps, gap) {
		if (!gap->hitch.stream_count || !rested_until(hitches, gap, lag))
			continue;
		gap->evidence.before = COURSE_STILL;
		gap->is_shown = false;
		gap->rests |= !gap->hitch.ended;
		gap_judge(hitches, gap);
	}
}

/* Returns the lag if it is a hitch, or else 0. */
static uint64_t answer(struct hitches *hitches, struct press *press, struct hop *hop,
		       const struct reply *reply)
{
	struct route route = { .reply = reply,
			       .waypoints = { { hop->handed_tid, hop->handed_ns } },
			       .waypoint_count = 1 };
	struct gap gap = trace_back(hitches, press, hop, &route);
	struct measurement result;

	gap.is_blind = !timeline_whole_since(&hitches->trackers->timeline, press->time_ns);
	hop->handed_ns = 0;
	hop->is_open &= !hop->handed_surely && hop->kind != HOP_ECHO;
	gap_end(hitches, &gap, &route, &result);
	/* A program that went back to sleep had ignored the press, and has drawn for another
	 * reason. */
	if (gap.is_blind || result.breakdown.rest_ns >= hitches->config.limits.min_ns)
		return 0;
	/* An answer that only may have been one gives way to a later one with a plain cause. */
	if (hop->lag_ns && gap.hitch.is_mixed)
		return 0;
	hop->lag_ns = hop->lag_ns ? hop->lag_ns : gap.hitch.duration_ns;
	if (gap.verdict != GAP_HITCH || !press_counts(press, hop))
		return 0;
	find_program(hitches, press, &gap.hitch);
	excuse_rests(hitches, &gap.hitch);
	gap.is_shown = press->gap && press->gap->is_shown;
	if (press->gap)
		gaps_remove(hitches, press->gap);
	press->gap = gaps_add(hitches, &gap);
	return gap.hitch.duration_ns;
}

void lags_take_frame(struct hitches *hitches, const struct reply *reply)
{
	struct press *press, *next;

	DL_FOREACH_SAFE(hitches->presses, press, next) {
		uint64_t late_ns = 0;

		for (struct hop *hop = press->hops;
		     !late_ns && hop < press->hops + press->hop_count; hop++)
			if (hop->handed_ns && hop->handed_ns <= reply->command.queued_ns &&
			    hop->pid)
				late_ns = answer(hitches, press, hop, reply);
		if (late_ns)
			close_press(hitches, press, late_ns);
	}
}

/* The thread that has the press now, if it has yet to be answered by way of @hop; or 0. */
static int32_t holder_of(const struct press *press, const struct hop *hop)
{
	if (!hop->is_open || !press_counts(press, hop))
		return 0;
	return hop->handed_surely ? press->hops[0].tid : hop->tid;
}

/* False if nothing holds up the press on the way through @hop. */
static bool examine(struct hitches *hitches, struct press *press, const struct hop *hop)
{
	struct route route = { .waypoints = { { holder_of(press, hop),
						hitches->trackers->timeline.now_ns },
					      { hop->handed_tid, hop->handed_ns } },
			       .waypoint_count = 1 + hop->handed_surely };
	struct gap gap = trace_back(hitches, press, hop, &route);

	if (press->gap)
		gap = *press->gap;
	gap.is_blind |= !timeline_whole_since(&hitches->trackers->timeline, press->time_ns);
	gap_examine(hitches, &gap, &route);
	find_program(hitches, press, &gap.hitch);
	if (press->gap)
		*press->gap = gap;
	else if (gap.is_shown)
		press->gap = gaps_add(hitches, &gap);
	return gap.verdict != GAP_UNEXPLAINED && !gap.rests && !gap.hitch.ended;
}

void lags_tick(struct hitches *hitches)
{
	uint64_t now_ns = hitches->trackers->timeline.now_ns;
	struct press *press, *next;

	DL_FOREACH_SAFE(hitches->presses, press, next) {
		bool is_open = now_ns - press->time_ns < PRESS_SPREAD_NS;

		for (const struct hop *hop = press->hops + press->hop_count; hop-- > press->hops;) {
			if (!holder_of(press, hop))
				continue;
			gap_ask_about(hitches, holder_of(press, hop));
			if (now_ns - press->time_ns < FREEZE_NS)
				is_open = true;
			else if (!is_open)
				is_open = examine(hitches, press, hop);
			if (press->gap)
				break;
		}
		if (!is_open || hitches->finishing)
			close_press(hitches, press, 0);
	}
}
