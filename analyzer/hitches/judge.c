#include "analyzer/hitches/judge.h"

#include "analyzer/hitches/slow.h"
#include "analyzer/hitches/suspects.h"

/* Nobody sees a frame that is late by less. */
#define LATE_MIN_NS (2 * NS_PER_MS)
/* A wait by choice that is this long is idleness, however regular it is. */
#define IDLE_NS NS_PER_S
/* A stream whose first frame comes this soon was moving when the trace began. */
#define ALREADY_MOVING_NS (250 * NS_PER_MS)

/* What a gap that had to be walked turns out to be. */
enum gap_kind {
	GAP_MOVING,
	GAP_LATE,
	GAP_HITCH, /* or a suspect; either way it is counted when it is accepted */
	GAP_UNPROVEN, /* it has no frame time, but may be the start of a slow animation */
	GAP_IDLE,
};

static enum gap_kind judge_long(struct hitches *hitches, struct frame_stream *stream,
				const struct reply *reply, struct walk *walk, enum cause cause,
				struct hitch *gap)
{
	bool client_is_guess =
		cause == CAUSE_IDLE && gap->on_display && walk->breakdown.clients.count;
	int32_t client;

	if ((!stream->is_frozen && !stream_is_paced(stream)) ||
	    timeline_hole_end_ns(&hitches->trackers->timeline, NEED_SCHED) > gap->start_ns)
		return GAP_IDLE;
	if (client_is_guess) {
		*walk = gap_walk(hitches, stream, gap->start_ns);
		walk->follows_client = true;
		walk_from_reply(walk, reply);
		cause = breakdown_cause(&walk->breakdown, NULL);
	}
	/* Now that its end is known, what looked like a freeze may prove to have been a pause. */
	if (cause == CAUSE_IDLE && stream->is_frozen && stream->frozen_by_work)
		ledger_withdraw_freeze(&hitches->ledger, stream->id);
	if (cause == CAUSE_IDLE)
		return GAP_IDLE;
	client = gap_explain(walk, cause, gap);
	if (!stream->is_frozen)
		return suspects_add(hitches, stream, gap, client, client_is_guess) ? GAP_HITCH :
										     GAP_IDLE;
	gap_offer(hitches, gap);
	return GAP_HITCH;
}

static bool is_near(uint64_t interval_ns, uint64_t pace_ns)
{
	return interval_ns > pace_ns - pace_ns / 5 && interval_ns < pace_ns + pace_ns / 5;
}

static enum gap_kind judge(struct hitches *hitches, struct frame_stream *stream,
			   const struct reply *reply, uint64_t pace_ns, bool overlong)
{
	struct hitch gap = gap_so_far(hitches, stream);
	struct walk walk = gap_walk(hitches, stream, gap.start_ns);
	uint64_t usual_ns[CAUSE_COUNT + 1] = { 0 }, min_ns = hitches->config.min_ns;
	enum cause cause;

	gap.ended = true;
	walk_from_reply(&walk, reply);
	slow_note_frame(hitches, stream, &walk, gap);
	if (overlong)
		gap_find_usual(hitches, stream, pace_ns, usual_ns);
	cause = breakdown_cause(&walk.breakdown, usual_ns);
	if (pace_ns != UNKNOWN && gap.duration_ns >= gap_threshold_ns(hitches, pace_ns))
		return judge_long(hitches, stream, reply, &walk, cause, &gap);
	if (cause < CAUSE_UNKNOWN && overlong) {
		gap_explain(&walk, cause, &gap);
		stream_count_late(stream, &hitches->trackers->timeline, &gap, &gap.streams[0]);
		return GAP_LATE;
	}
	if (gap.duration_ns < min_ns || pace_ns < min_ns)
		return GAP_MOVING;
	if (cause < CAUSE_UNKNOWN)
		return pace_ns != UNKNOWN || stream->slowness ? GAP_MOVING : GAP_IDLE;
	/* A slow stream that waits by choice is moving if it is regular, as typing is not. */
	if (pace_ns >= IDLE_NS ||
	    !(is_near(gap.duration_ns, pace_ns) ||
	      is_near(gap.duration_ns, gap.start_ns - stream_frame(stream, 1)->time_ns)))
		return GAP_IDLE;
	return stream->moving_frames >= RESUMED_FRAMES ? GAP_MOVING : GAP_UNPROVEN;
}

static enum gap_kind classify(struct hitches *hitches, struct frame_stream *stream,
			      const struct reply *reply, uint64_t interval_ns)
{
	uint64_t pace_ns = stream_pace_ns(stream);
	bool overlong = pace_ns != UNKNOWN && interval_ns > pace_ns + MAX(pace_ns / 2, LATE_MIN_NS);

	if (overlong || interval_ns > MIN(hitches->config.slow_ns, hitches->config.min_ns))
		return judge(hitches, stream, reply, pace_ns, overlong);
	slow_note_quick(stream);
	return GAP_MOVING;
}

static void begin_stream(struct frame_stream *stream, const struct trackers *trackers)
{
	const struct task *task = tasks_find(&trackers->tasks, stream->own.process.id);

	if (timeline_elapsed_ns(&trackers->timeline) > ALREADY_MOVING_NS ||
	    (task && task->is_starting))
		stream->first_ns = stream->moving_since_ns = trackers->timeline.now_ns;
}

void judge_frame(struct hitches *hitches, struct frame_stream *stream, uint32_t number,
		 struct frame *frame)
{
	const struct timeline *timeline = &hitches->trackers->timeline;
	const struct reply *reply = replies_find(&hitches->replies, number);
	const struct stream_frame *last = stream_frame(stream, 0);
	uint64_t interval_ns = last ? timeline->now_ns - last->time_ns : UNKNOWN;
	bool seen_whole = last && timeline_recorded_since(timeline, NEED_GPU, last->time_ns);
	enum gap_kind kind = seen_whole ? classify(hitches, stream, reply, interval_ns) : GAP_IDLE;
	struct stream_figures *figures =
		rolling_at(&stream->figures, &stream_shape, timeline->slot);

	figures->frames++;
	frame->late = kind == GAP_LATE || kind == GAP_HITCH;
	frame->interval_ns = kind >= GAP_UNPROVEN ? UNKNOWN : interval_ns;
	if (kind == GAP_MOVING || kind == GAP_LATE)
		stream_count_time(stream, timeline, timeline->now_ns, interval_ns);
	/* Replies come in bunches after a stall, so the pace is taken from the queue events. */
	if (seen_whole && (interval_ns < IDLE_NS || stream->slowness))
		stream->intervals_ns[stream->interval_count++ % STREAM_INTERVALS] =
			excess(reply->command.queued_ns, stream->queued_ns);
	if (!last)
		begin_stream(stream, hitches->trackers);
	else if (kind == GAP_IDLE)
		stream_restart(stream, timeline->now_ns);
	else
		stream->moving_frames++;
	stream->frames[stream->frame_count++ % STREAM_FRAMES] =
		(struct stream_frame){ timeline->now_ns, number };
	stream->queued_ns = reply->command.queued_ns;
	stream->gap_is_idle = stream->gap_was_searched = stream->is_frozen = false;
	stream->frozen_tid = 0;
	if (last)
		suspects_watch(hitches, stream, kind == GAP_IDLE ? UNKNOWN : interval_ns,
			       kind == GAP_HITCH);
}
