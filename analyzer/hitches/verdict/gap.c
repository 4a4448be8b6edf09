#include "analyzer/hitches/verdict/gap.h"

#include <stdlib.h>
#include <utlist.h>

#include "shared/memory.h"

struct gap *gaps_add(struct hitches *hitches, const struct gap *gap)
{
	struct gap *copy;

	if (hitches->gap_count == GAPS_MAX) {
		hitches->trackers->anomalies.hitches_undecided++;
		hitches->streams.refused_ns = hitches->trackers->timeline.now_ns;
		return NULL;
	}
	copy = memory_zeroed(1, sizeof(*copy));
	*copy = *gap;
	copy->hitch.stacks = hitches->stacks;
	copy->first = NULL;
	DL_APPEND(hitches->gaps, copy);
	hitches->gap_count++;
	return copy;
}

void gaps_remove(struct hitches *hitches, struct gap *gap)
{
	struct gap *other;

	DL_FOREACH(hitches->gaps, other)
		if (other->first == gap)
			other->first = NULL;
	DL_DELETE(hitches->gaps, gap);
	hitches->gap_count--;
	free(gap);
}

const struct gap_limits *gap_limits(const struct hitches *hitches, const struct gap *gap)
{
	return gap->hitch.presses ? &hitches->config.lag_limits : &hitches->config.limits;
}

bool gap_is_long(const struct hitches *hitches, const struct gap *gap)
{
	return gap->hitch.duration_ns >=
	       verdict_hitch_ns(gap_limits(hitches, gap), gap->evidence.pace_ns);
}

void gap_judge(const struct hitches *hitches, struct gap *gap)
{
	gap->verdict = verdict_of(gap_limits(hitches, gap), &gap->evidence);
	if (gap->is_blind)
		gap->verdict = gap->evidence.before == COURSE_MOVING ? GAP_UNEXPLAINED : GAP_IDLE;
	gap->hitch.unexplained = gap->verdict == GAP_UNEXPLAINED;
}

static const char *reason_for(const struct breakdown *breakdown, uint64_t length_ns)
{
	if (breakdown_forced_ns(breakdown) > length_ns / 2)
		return "busy, with no animation under way";
	if (breakdown->state_ns[STEP_UNKNOWN] > length_ns / 2)
		return "with no animation under way";
	switch (breakdown->rest_ns > length_ns / 2 ? breakdown->rest_waker : WAKER_NOBODY) {
	case WAKER_INTERRUPT:
		return "waiting for a timer or a device";
	case WAKER_WORKER:
		return "waiting for a terminal";
	default:
		return "with nothing to draw";
	}
}

static bool went_on_showing(const struct hitches *hitches, int32_t pid, uint64_t since_ns)
{
	const struct frame_stream *display = streams_of_process(&hitches->streams, pid);
	const struct stream_frame *frame = display && stream_is_display(display) ?
						   stream_frame(display, SERVER_TURNS - 1) :
						   NULL;

	return pid && frame && frame->time_ns > since_ns;
}

static void measure(const struct hitches *hitches, struct gap *gap, const struct route *route,
		    struct measurement *result)
{
	bool matters = gap->evidence.before == COURSE_MOVING && gap_is_long(hitches, gap);

	measure_gap(&hitches->evidence, route, &gap->usual, matters ? &gap->holdup : NULL,
		    &gap->hitch, result);
	gap->evidence.times = result->times;
	gap->client = result->client;
	gap->evidence.excuses_others |= gap->hitch.stream_count &&
					went_on_showing(hitches, gap->client, gap->hitch.start_ns);
	gap->reason = reason_for(&result->breakdown, gap->hitch.duration_ns);
	gap_judge(hitches, gap);
}

/* The history of a long freeze may be gone, and then a partial or an earlier look stands for it. */
static const struct gap *best_look(const struct gap *gap, const struct gap *whole,
				   const struct gap *recent)
{
	if (!gap->is_shown || whole->hitch.state != STEP_UNKNOWN)
		return whole;
	return recent->hitch.state != STEP_UNKNOWN ? recent : gap;
}

void gap_set_end(struct gap *gap, uint64_t end_ns)
{
	gap->evidence.times.length_ns = end_ns - gap->hitch.start_ns;
	gap->hitch.duration_ns = gap->hitch.streams[0].duration_ns = gap->evidence.times.length_ns;
}

/* @gap takes @look's explanation, and now lasts until @end_ns. */
static void take_look(struct gap *gap, const struct gap *look, uint64_t end_ns)
{
	uint64_t start_ns = gap->hitch.start_ns;

	*gap = *look;
	gap->hitch.start_ns = start_ns;
	gap_set_end(gap, end_ns);
}

void gap_want_stacks(struct hitches *hitches, struct gap *gap)
{
	uint64_t now_ns = hitches->trackers->timeline.now_ns;

	if (gap->verdict != GAP_HITCH || (!gap->hitch.ended && now_ns < gap->stacks_ns + NS_PER_S))
		return;
	gap->stacks_ns = now_ns;
	hitches->listener.stacks_wanted(hitches->listener.context, &gap->hitch);
}

void gap_end(struct hitches *hitches, struct gap *gap, const struct route *route,
	     struct measurement *result)
{
	uint64_t now_ns = hitches->trackers->timeline.now_ns;
	struct gap whole;

	gap->hitch.ended = gap->ends_in_frame = true;
	gap->evidence.after = COURSE_MOVING;
	gap->holdup = 0;
	whole = *gap;
	take_look(&whole, gap, now_ns);
	measure(hitches, &whole, route, result);
	/* What was seen to be a rest is no less one for having left the history. */
	if (gap->rests) {
		whole.evidence.times.chosen_ns += whole.evidence.times.unknown_ns;
		whole.evidence.times.unknown_ns = 0;
	}
	take_look(gap, best_look(gap, &whole, &whole), now_ns);
	gap_judge(hitches, gap);
	gap_want_stacks(hitches, gap);
}

/* The oldest command on @gap's device that has been unanswered for most of it; or NULL. */
static const struct command *awaited_command(const struct gpu *gpu, const struct hitch *gap)
{
	unsigned int index = gpu_device_index(gpu, gap->device);
	const struct command *oldest = NULL;
	const struct pending *pending;

	for (int list = 0; index < GPU_DEVICES_MAX && list < PENDING_DETACHED; list++) {
		DL_FOREACH(gpu->devices[index]->queues[GPU_CONTROL].pairing.lists[list], pending) {
			const struct command *command = &pending->command;

			if (command->queued_ns > gap->start_ns + gap->duration_ns / 2 ||
			    (oldest && command->queued_ns >= oldest->queued_ns))
				break;
			if (!command_is_parked(command))
				oldest = command;
		}
	}
	return oldest;
}

/* Looks at @whole until now, and at its last part alone. True if that part would be a hitch. */
static bool is_held_up(struct hitches *hitches, const struct route *route, struct gap *whole,
		       struct gap *recent)
{
	const struct gap_limits *limits = gap_limits(hitches, whole);
	const struct task *task = tasks_find(&hitches->trackers->tasks, route->waypoints[0].tid);
	uint64_t recent_ns = MAX(FREEZE_NS / 2, 2 * verdict_hitch_ns(limits, whole->hitch.pace_ns));
	struct measurement result;

	whole->evidence.after = COURSE_MOVING;
	measure(hitches, whole, route, &result);
	*recent = *whole;
	recent->hitch.duration_ns = MIN(recent_ns, whole->hitch.duration_ns);
	recent->hitch.start_ns = hitch_end_ns(&whole->hitch) - recent->hitch.duration_ns;
	recent->holdup = whole->holdup ? whole->holdup : -1;
	measure(hitches, recent, route, &result);
	return recent->verdict >= GAP_UNEXPLAINED && !(task && task->exited) &&
	       !(result.breakdown.rest_waker == WAKER_NOBODY &&
		 result.breakdown.rest_ns >= limits->min_ns);
}

void gap_examine(struct hitches *hitches, struct gap *gap, struct route *route)
{
	const struct gpu *gpu = &hitches->trackers->gpu;
	uint64_t now_ns = hitches->trackers->timeline.now_ns;
	bool is_old = now_ns - gap->hitch.start_ns >= FREEZE_NS, is_held;
	const struct command *command;
	struct gap whole = *gap, recent;

	take_look(&whole, gap, now_ns);
	command = awaited_command(gpu, &whole.hitch);
	if (command && hitches->hung >> gpu_device_index(gpu, command->device) & 1) {
		route->gpu_wait =
			(struct gpu_wait){ command->queued_ns, UNKNOWN, STEP_HOST, command };
		command = NULL;
	} else {
		route->gpu_wait = sleep_find_gpu_wait(hitches->trackers, &hitches->evidence.replies,
						      &gap->hitch.own, gap->hitch.start_ns);
	}
	is_held = is_held_up(hitches, route, &whole, &recent);
	/* Until a rule blames the host for an open command, a wait for it has no cause. */
	if ((command || fences_find_wait(&gpu->fences, recent.hitch.waiter.thread.id)) &&
	    (!is_held || recent.hitch.state == STEP_BLOCKED)) {
		if (hitches->finishing && !gap->is_shown && gap->evidence.before == COURSE_MOVING) {
			take_look(gap, &whole, now_ns);
			gap->verdict = GAP_UNEXPLAINED;
		}
		return;
	}
	if (is_held) {
		take_look(gap, best_look(gap, &whole, &recent), now_ns);
		gap->holdup = whole.holdup;
	}
	gap->reason = whole.reason;
	gap->evidence.after = !is_held			    ? COURSE_STILL :
			      hitches->finishing && !is_old ? COURSE_UNSEEN :
							      COURSE_MOVING;
	gap_judge(hitches, gap);
	gap->is_shown = gap->verdict == GAP_HITCH && (gap->is_shown || is_old);
	if (gap->is_shown)
		gap_want_stacks(hitches, gap);
	if (is_held ? !is_old :
		      !hitches->finishing && now_ns - hitch_end_ns(&gap->hitch) < FREEZE_NS)
		return;
	gap->rests = gap->verdict < GAP_UNEXPLAINED;
	gap->hitch.ended = gap->is_decided = !is_held && !gap->rests;
}

void gap_ask_about(const struct hitches *hitches, int32_t tid)
{
	const struct task *task = tasks_find(&hitches->trackers->tasks, tid);

	if (task && task->state == TASK_ASLEEP && task->end_state == END_SLEEPING &&
	    hitches->trackers->timeline.now_ns - task->since_ns >= hitches->config.limits.min_ns)
		hitches->listener.sleeper(hitches->listener.context, tid);
}
