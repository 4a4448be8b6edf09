#include "analyzer/hitches/verdict/intervals.h"

#include <utlist.h>

#include "analyzer/hitches/books/books.h"
#include "analyzer/hitches/verdict/incidents.h"
#include "analyzer/hitches/verdict/slow.h"
#include "shared/memory.h"

/* A stream has resumed after this many frames. */
#define RESUMED_FRAMES 2
/* A stream whose first frame comes this soon was moving when the trace began. */
#define ALREADY_MOVING_NS (250 * NS_PER_MS)

static struct gap gap_from(const struct hitches *hitches, const struct frame_stream *stream,
			   uint64_t start_ns)
{
	const struct task *leader = tasks_find(&hitches->trackers->tasks, stream->own.process.id);
	const struct account *account = stream->account;
	uint64_t pace_ns = stream_pace_ns(stream);
	/* A window that opens on a still screen is a program starting, whoever animates it. */
	bool is_moving =
		stream_is_moving(stream) && (account->clients_move || !account->client_starts);

	return (struct gap){
		.hitch = { .start_ns = start_ns,
			   .pace_ns = pace_ns,
			   .on_display = stream_is_display(stream),
			   .device = stream->device,
			   .own = stream_maker(stream),
			   .streams = { { stream->id, start_ns, 0, pace_ns } },
			   .stream_count = 1,
			   .stacks = hitches->stacks },
		.evidence = { .pace_ns = pace_ns,
			      .before = is_moving ? COURSE_MOVING : COURSE_STILL,
			      .excuses_others = stream_is_display(stream) ?
							account->clients_move :
							leader && leader->serves },
		.reason = "with nothing to draw",
		.usual = measure_usual(&hitches->evidence, stream),
	};
}

/* Had @pid only just been started at @time_ns? One that has exited since was a job, and no window.
 */
static bool is_young(const struct hitches *hitches, int32_t pid, uint64_t time_ns)
{
	const struct task *task = tasks_find(&hitches->trackers->tasks, pid);

	return task && !task->exited && task->born_ns && task->born_ns + FREEZE_NS > time_ns;
}

static void note_clients(const struct hitches *hitches, struct frame_stream *display)
{
	uint64_t now_ns = hitches->trackers->timeline.now_ns;
	struct account *account = display->account;

	account->clients_move = account->client_starts = false;
	for (const struct frame_stream *at = display->next; at; at = at->next) {
		account->clients_move |= !stream_is_display(at) && stream_is_moving(at);
		account->client_starts |= is_young(hitches, at->own.process.id, now_ns);
	}
}

static void decide(struct hitches *hitches, struct gap *gap, bool has_resumed)
{
	const struct frame_stream *client = streams_of_process(&hitches->streams, gap->client);

	gap->is_decided = true;
	gap->evidence.after = has_resumed ? COURSE_MOVING : COURSE_STILL;
	/* A display that waited for a program to start, or to start drawing, had nothing to show.
	 */
	gap->evidence.excuses_others |=
		gap->hitch.on_display && (is_young(hitches, gap->client, gap->hitch.start_ns) ||
					  (client && client->run_frames > RESUMED_FRAMES));
	if (gap->evidence.before == COURSE_UNSEEN && !has_resumed)
		gap->evidence.before = COURSE_STILL;
	gap_judge(hitches, gap);
	if (!gap_is_long(hitches, gap))
		incidents_settle_alone(hitches, gap);
}

static bool is_watched(const struct gap *gap, const struct frame_stream *stream)
{
	return gap->ends_in_frame && !gap->is_decided && gap->hitch.streams[0].id == stream->id;
}

/* Another interval of @stream has got @verdict. */
static void watch(struct hitches *hitches, const struct frame_stream *stream,
		  enum gap_verdict verdict)
{
	struct gap *gap, *next;

	DL_FOREACH_SAFE(hitches->gaps, gap, next) {
		if (!is_watched(gap, stream))
			continue;
		/* A program that freezes again at once was still trying to draw. */
		gap->frames_after += verdict == GAP_HITCH ? RESUMED_FRAMES : verdict != GAP_IDLE;
		gap->on_time_after += verdict > GAP_IDLE && verdict < GAP_UNEXPLAINED;
		/* Gaps that turn out to be the stream's new pace are frames like the rest. */
		if (verdict != GAP_IDLE &&
		    known_or_zero(stream_pace_ns(stream)) / 2 > gap->evidence.pace_ns)
			gap->evidence.pace_ns = stream_pace_ns(stream);
		/* A pause that is shorter than the gap does not show that the animation is over. */
		if ((verdict == GAP_IDLE &&
		     stream_frame(stream, 0)->time_ns - hitch_end_ns(&gap->hitch) >
			     gap->hitch.duration_ns) ||
		    gap->on_time_after == RESUMED_FRAMES ||
		    (verdict >= GAP_UNEXPLAINED && !gap_is_long(hitches, gap)))
			decide(hitches, gap, gap->frames_after >= RESUMED_FRAMES);
	}
}

/* A program that was held up from the start of the trace until its first frame may have frozen. */
static void begin_stream(struct hitches *hitches, struct frame_stream *stream,
			 const struct route *route)
{
	const struct timeline *timeline = &hitches->trackers->timeline;
	const struct task *task = tasks_find(&hitches->trackers->tasks, stream->own.process.id);
	struct measurement result;
	struct gap gap;

	stream->account = memory_zeroed(1, sizeof(*stream->account));
	stream->account->counted_ns = stream->first_ns = timeline->now_ns;
	if (task && task->born_ns)
		return;
	/* Nothing shows that an older program had not been drawing in software before. */
	if (!stream_is_display(stream) && !stream->submits)
		stream->first_ns = 0;
	if (timeline_elapsed_ns(timeline) <= ALREADY_MOVING_NS) {
		stream_assume_moving(stream);
		return;
	}
	/* Once streams have had to make room, this may not be its program's first frame. */
	if (hitches->trackers->anomalies.streams_evicted || stream->id > 2 * PROCESS_STREAMS_MAX)
		return;
	gap = gap_from(hitches, stream, timeline->start_ns);
	gap.evidence.before = COURSE_UNSEEN;
	gap.rests = true;
	gap_end(hitches, &gap, route, &result);
	gap.hitch.doubt =
		"The trace begins inside it, so the program may not have been drawing before.";
	if (gap.evidence.times.chosen_ns < gap.hitch.duration_ns / 4 &&
	    !is_young(hitches, gap.hitch.waiter.process.id, timeline->start_ns))
		gaps_add(hitches, &gap);
}

/* Only an interval that may be late, slow or the longest so far is worth a walk. */
static bool is_quick(const struct hitches *hitches, const struct frame_stream *stream,
		     uint64_t interval_ns)
{
	const struct hitch *slowest = stream->account->slowest;

	return interval_ns <= MIN(hitches->config.slow_ns, hitches->config.limits.min_ns) &&
	       interval_ns <= verdict_late_ns(stream_pace_ns(stream)) &&
	       (!timeline_is_counting(&hitches->trackers->timeline) ||
		(slowest && interval_ns <= slowest->duration_ns));
}

static void add_frame(struct hitches *hitches, struct frame_stream *stream,
		      const struct stream_frame *frame, enum gap_verdict verdict, bool is_long)
{
	struct account *account = stream->account;

	if (account->open_gap)
		gaps_remove(hitches, account->open_gap);
	account->open_gap = NULL;
	account->exited_ns = 0;
	account->gap_start_ns = frame->time_ns;
	account_figures(account, &hitches->trackers->timeline)->frames++;
	stream_add_frame(stream, frame, is_long);
	if (stream->frame_count > 1)
		watch(hitches, stream, verdict);
	if (stream_is_display(stream))
		note_clients(hitches, stream);
}

enum gap_verdict intervals_take_frame(struct hitches *hitches, struct frame_stream *stream,
				      const struct stream_frame *frame)
{
	const struct account *account = stream->account;
	struct measurement result;
	struct route route;
	struct gap gap;
	bool is_whole;

	measure_route(&hitches->evidence, stream, frame, &route);
	if (!account) {
		begin_stream(hitches, stream, &route);
		add_frame(hitches, stream, frame, GAP_IDLE, false);
		return GAP_IDLE;
	}
	is_whole = timeline_recorded_since(&hitches->trackers->timeline, route.reply ? NEED_GPU : 0,
					   account->gap_start_ns);
	if (is_whole && is_quick(hitches, stream, frame->time_ns - account->gap_start_ns)) {
		books_add_quick(hitches, stream->id, account->gap_start_ns,
				frame->time_ns - account->gap_start_ns);
		slow_note_quick(stream);
		add_frame(hitches, stream, frame, GAP_ON_TIME, false);
		return GAP_ON_TIME;
	}
	gap = account->open_gap && (account->open_gap->rests || account->open_gap->is_shown) ?
		      *account->open_gap :
		      gap_from(hitches, stream, account->gap_start_ns);
	gap.is_blind |= !is_whole;
	gap_end(hitches, &gap, &route, &result);
	/* One long gap among ordinary frames is not part of a low frame rate. */
	if (is_whole && (gap.evidence.before != COURSE_MOVING || !gap_is_long(hitches, &gap) ||
			 stream->last_was_long))
		slow_note_frame(hitches, stream, &result.breakdown, &gap);
	if (!is_whole || (gap.verdict == GAP_IDLE && gap.hitch.duration_ns >= FREEZE_NS))
		stream_stop(stream);
	else if (gap.verdict == GAP_IDLE)
		stream_pause(stream);
	else if (gap.verdict >= GAP_LATE)
		hitches->suffered_ns[gap.hitch.cause] = frame->time_ns;
	add_frame(hitches, stream, frame, gap.verdict, gap_is_long(hitches, &gap));
	/* What follows can change the verdict only on an interval that is longer than usual. */
	if (gap.hitch.duration_ns <= verdict_late_ns(gap.hitch.pace_ns) ||
	    (gap.verdict == GAP_IDLE && gap.evidence.before == COURSE_STILL) ||
	    !gaps_add(hitches, &gap))
		books_add_gap(hitches, &gap, NULL);
	return gap.verdict;
}

static void examine(struct hitches *hitches, struct frame_stream *stream)
{
	uint64_t now_ns = hitches->trackers->timeline.now_ns;
	struct gap *gap = stream->account->open_gap;
	bool is_whole = timeline_whole_since(&hitches->trackers->timeline, gap->hitch.start_ns);
	bool is_cut = gap->is_shown && !is_whole;
	struct route route;

	/* Lost events may have been frames, so a freeze is known only up to the last look at it. */
	if (is_cut) {
		gap->hitch.ended = gap->is_decided = true;
	} else if (!gap->rests) {
		measure_route(&hitches->evidence, stream,
			      &(struct stream_frame){ .time_ns = now_ns,
						      .tid = gap->hitch.own.thread.id },
			      &route);
		gap->is_blind |= !is_whole;
		/* It has destroyed its context. */
		if (!stream_is_moving(stream) && !gap->is_shown)
			gap->evidence.before = COURSE_STILL;
		gap_examine(hitches, gap, &route);
	}
	if (gap->rests)
		gap_set_end(gap, stream->account->exited_ns ?: now_ns);
	if (gap->rests || (gap->hitch.ended && !is_cut))
		stream_stop(stream);
	if (gap->hitch.ended) {
		stream->account->gap_start_ns = hitch_end_ns(&gap->hitch);
		stream->account->open_gap = NULL;
	}
}

void intervals_tick(struct hitches *hitches, struct frame_stream *stream)
{
	const struct task *leader = tasks_find(&hitches->trackers->tasks, stream->own.process.id);
	uint64_t now_ns = hitches->trackers->timeline.now_ns, pace_ns = stream_pace_ns(stream);
	struct account *account = stream->account;
	uint64_t still_ns = now_ns - account->gap_start_ns;
	bool is_long = still_ns >= verdict_hitch_ns(&hitches->config.limits, pace_ns);
	bool has_exited = stream->own.process.id && (!leader || leader->exited);
	struct gap *gap, *next;

	if (has_exited && !stream_is_display(stream) && !account->exited_ns)
		account->exited_ns = now_ns;
	if (stream_is_moving(stream) && still_ns > verdict_late_ns(pace_ns))
		gap_ask_about(hitches, stream->own.thread.id);
	if (!account->open_gap && is_long && stream_is_moving(stream)) {
		struct gap opened = gap_from(hitches, stream, account->gap_start_ns);

		account->open_gap = gaps_add(hitches, &opened);
	}
	if (account->open_gap)
		examine(hitches, stream);
	if (!hitches->finishing && (!is_long || still_ns < FREEZE_NS))
		return;
	DL_FOREACH_SAFE(hitches->gaps, gap, next)
		if (is_watched(gap, stream))
			decide(hitches, gap,
			       gap->frames_after >= RESUMED_FRAMES || !(is_long || has_exited) ||
				       (account->open_gap && account->open_gap->is_shown));
}
