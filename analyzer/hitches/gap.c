#include "analyzer/hitches/gap.h"

#include <stdlib.h>
#include <utlist.h>

#include "shared/memory.h"

/* Nobody sees a frame that is late by less. */
#define LATE_MIN_NS (2 * NS_PER_MS)
/* A wait by choice that is this long is idleness, however regular it is. */
#define IDLE_NS NS_PER_S
/* A gap that the trace cannot explain is more likely idleness than a hitch beyond this. */
#define UNEXPLAINED_MAX_NS (2 * NS_PER_S)
/* The stream has gone on if this many of its next frames, out of so many, come on time. */
#define RESUMED_FRAMES 2
#define WATCHED_FRAMES 4
#define WATCH_NS (2 * NS_PER_S)
/* A stream whose first frame comes this soon was moving when the trace began. */
#define ALREADY_MOVING_NS (250 * NS_PER_MS)
/* A program that is this young may be opening its first window. */
#define OPENING_NS NS_PER_S
#define SLOW_RUN_FRAMES 8

static uint64_t threshold_ns(const struct hitches *hitches, uint64_t pace_ns)
{
	double paced_ns = (double)hitches->config.paces * (double)known_or_zero(pace_ns);

	return MAX(hitches->config.min_ns, (uint64_t)MIN(paced_ns, (double)TIME_MAX_NS));
}

uint64_t gap_hitch_ns(const struct hitches *hitches, const struct frame_stream *stream)
{
	return threshold_ns(hitches, stream_pace_ns(stream));
}

static struct actor maker_of(const struct frame_stream *stream)
{
	static const struct actor nobody;

	return stream->is_console ? nobody : stream->own;
}

struct walk gap_walk(const struct hitches *hitches, const struct frame_stream *stream,
		     uint64_t since_ns)
{
	return (struct walk){ .trackers = hitches->trackers,
			      .replies = &hitches->replies,
			      .own = maker_of(stream),
			      .is_console = stream->is_console,
			      .since_ns = since_ns };
}

struct hitch gap_so_far(const struct hitches *hitches, const struct frame_stream *stream)
{
	uint64_t start_ns = stream_frame(stream, 0)->time_ns;

	return (struct hitch){ .start_ns = start_ns,
			       .duration_ns = hitches->trackers->timeline.now_ns - start_ns,
			       .pace_ns = stream_pace_ns(stream),
			       .on_display = stream_is_display(stream),
			       .device = stream->device,
			       .own = maker_of(stream),
			       .streams = { stream->id },
			       .stream_count = 1 };
}

int32_t gap_explain(const struct walk *walk, enum cause cause, struct hitch *hitch)
{
	int32_t client = breakdown_explain(&walk->breakdown, cause, &walk->trackers->tasks, hitch);
	bool has_wakeups =
		timeline_recorded_since(&walk->trackers->timeline, NEED_SCHED, walk->since_ns);

	if (hitch->state == STEP_UNSERVED)
		hitch->doubt = "Either a CPU quota held it back, or the host was not running that "
			       "CPU.";
	else if (hitch->cause == CAUSE_HOST && !has_wakeups)
		hitch->doubt = "Without scheduler events, a slow host looks the same as a reply "
			       "worker that is kept off the CPU.";
	else if (hitch->cause == CAUSE_UNKNOWN && !has_wakeups)
		hitch->doubt = "The trace lacks sched_switch or sched_waking, and the program may "
			       "just have been idle.";
	else if (hitch->cause == CAUSE_UNKNOWN)
		hitch->doubt =
			"Its wake-ups came without interrupt flags, or were too many to keep. "
			"The program may just have been idle.";
	return client;
}

/* Walks the interval that the frame @back ended. False if that is not a short one, or is gone. */
static bool walk_past_frame(const struct hitches *hitches, const struct frame_stream *stream,
			    unsigned int back, uint64_t limit_ns, struct walk *walk)
{
	const struct stream_frame *frame = stream_frame(stream, back);
	const struct stream_frame *before = stream_frame(stream, back + 1);
	const struct reply *reply = before ? replies_find(&hitches->replies, frame->reply) : NULL;

	if (!reply || frame->time_ns - before->time_ns > limit_ns)
		return false;
	*walk = gap_walk(hitches, stream, before->time_ns);
	walk_from_reply(walk, reply);
	return true;
}

struct cast gap_cast(const struct hitches *hitches, const struct frame_stream *stream,
		     unsigned int frames)
{
	uint64_t limit_ns = gap_hitch_ns(hitches, stream);
	struct cast cast = { 0 };
	struct walk walk;

	for (unsigned int back = 0; back < frames; back++)
		if (walk_past_frame(hitches, stream, back, limit_ns, &walk))
			for (unsigned int i = 0; i < walk.breakdown.cast.count; i++)
				cast_add(&cast, walk.breakdown.cast.members[i].tid,
					 walk.breakdown.cast.members[i].pid);
	return cast;
}

/* Where the time of an ordinary frame goes, by cause. Only what comes on top of that is blamed. */
static void find_usual(const struct hitches *hitches, const struct frame_stream *stream,
		       uint64_t pace_ns, uint64_t usual_ns[CAUSE_COUNT + 1])
{
	struct walk walk;

	for (unsigned int back = 0; back < WATCHED_FRAMES; back++) {
		if (!walk_past_frame(hitches, stream, back, pace_ns + pace_ns / 4, &walk))
			continue;
		memcpy(usual_ns, walk.breakdown.cause_ns, sizeof(walk.breakdown.cause_ns));
		return;
	}
	usual_ns[CAUSE_IDLE] = pace_ns;
}

bool gap_program_is_starting(const struct hitches *hitches, int32_t pid, uint64_t time_ns)
{
	const struct frame_stream *stream = streams_of_process(&hitches->streams, pid);
	const struct task *task = tasks_find(&hitches->trackers->tasks, pid);

	if (stream)
		return stream_is_starting(stream, time_ns);
	return task && task->is_starting && !task->exited;
}

void gap_offer(struct hitches *hitches, const struct hitch *hitch)
{
	const struct trackers *trackers = hitches->trackers;

	if (hitch_end_ns(hitch) >= trackers->timeline.from_ns &&
	    (tasks_in_focus(&trackers->tasks, hitch->own.process) ||
	     tasks_in_focus(&trackers->tasks, hitch->waiter.process)))
		ledger_offer(&hitches->ledger, hitch, trackers->timeline.now_ns);
}

static void accept_hitch(struct hitches *hitches, struct frame_stream *stream,
			 const struct hitch *hitch, uint64_t counted_ns)
{
	const struct timeline *timeline = &hitches->trackers->timeline;

	if (hitch_end_ns(hitch) < timeline->from_ns)
		return;
	stream_count_time(stream, timeline, hitch_end_ns(hitch), hitch->duration_ns);
	stream_count_late(stream, timeline, hitch);
	stream_count_hitch(stream, timeline, hitch, counted_ns);
	gap_offer(hitches, hitch);
}

/*
 * A compositor serves whoever comes. If its frames came through other clients after the gap than
 * before it, then one animation has ended and something unrelated has begun.
 */
static bool has_same_clients(const struct hitches *hitches, const struct frame_stream *stream,
			     const struct suspect *suspect)
{
	struct cast after = gap_cast(hitches, stream, suspect->frames);
	bool was_client = cast_has(&suspect->before, suspect->client);
	bool some_stayed = false, one_is_new = false;

	for (unsigned int i = 0; i < after.count; i++) {
		const struct task *task =
			tasks_find(&hitches->trackers->tasks, after.members[i].pid);

		if (!suspect->client && task && task->born_ns &&
		    task->born_ns + OPENING_NS > suspect->hitch.start_ns)
			one_is_new = true;
		else
			some_stayed |= cast_has(&suspect->before, after.members[i].pid);
	}
	/* The compositor's own work counts, unless it was opening a window with no other moving. */
	if (!suspect->client)
		return some_stayed || !one_is_new;
	return (some_stayed || !suspect->before.count) &&
	       was_client == cast_has(&after, suspect->client);
}

static void decide(struct hitches *hitches, struct suspect *suspect, bool trace_ends)
{
	struct frame_stream *stream = streams_find(&hitches->streams, suspect->hitch.streams[0]);
	bool cut_short = stream && trace_ends && suspect->on_time == suspect->frames &&
			 gap_so_far(hitches, stream).duration_ns < gap_hitch_ns(hitches, stream);

	if (stream && (suspect->on_time >= RESUMED_FRAMES || cut_short) &&
	    (!stream_is_display(stream) || has_same_clients(hitches, stream, suspect)))
		accept_hitch(hitches, stream, &suspect->hitch, 0);
	DL_DELETE(hitches->suspects, suspect);
	free(suspect);
}

void gap_decide_suspects(struct hitches *hitches, bool all)
{
	struct suspect *suspect, *next;

	DL_FOREACH_SAFE(hitches->suspects, suspect, next) {
		const struct frame_stream *stream =
			streams_find(&hitches->streams, suspect->hitch.streams[0]);

		if (all || !stream ||
		    hitches->trackers->timeline.now_ns - stream_frame(stream, 0)->time_ns >
			    WATCH_NS)
			decide(hitches, suspect, all);
	}
}

/* @stream has had another frame, after @interval_ns; that is UNKNOWN if it was idle meanwhile. */
static void watch_suspects(struct hitches *hitches, const struct frame_stream *stream,
			   uint64_t interval_ns)
{
	struct suspect *suspect, *next;

	DL_FOREACH_SAFE(hitches->suspects, suspect, next) {
		if (suspect->hitch.streams[0] != stream->id ||
		    suspect->hitch.start_ns == stream_frame(stream, 1)->time_ns)
			continue;
		suspect->on_time += interval_ns < threshold_ns(hitches, suspect->hitch.pace_ns);
		if (++suspect->frames == WATCHED_FRAMES || interval_ns == UNKNOWN)
			decide(hitches, suspect, false);
	}
}

/*
 * A program that computes or reads may be doing so because it has finished drawing, and another
 * process may have nothing to do with the stream. Only the frames to come can tell. False if it is
 * already clear that the gap is no hitch.
 */
static bool add_suspect(struct hitches *hitches, struct frame_stream *stream,
			const struct hitch *hitch, int32_t client, bool client_is_guess)
{
	struct cast before = gap_cast(hitches, stream, WATCHED_FRAMES);
	bool voluntary = hitch->cause == CAUSE_CPU || hitch->cause == CAUSE_IO;
	struct suspect *suspect;
	unsigned int count;

	if (!client && !voluntary && hitch->state != STEP_UNKNOWN) {
		accept_hitch(hitches, stream, hitch, 0);
		return true;
	}
	if (client && !cast_has(&before, client) && client_is_guess)
		return false;
	if (client && gap_program_is_starting(hitches, client, hitch->start_ns) &&
	    (!cast_has(&before, client) || streams_of_process(&hitches->streams, client)))
		return false;
	if (hitch->state == STEP_UNKNOWN && hitch->duration_ns > UNEXPLAINED_MAX_NS)
		return false;
	DL_COUNT(hitches->suspects, suspect, count);
	if (count == SUSPECTS_MAX) {
		hitches->trackers->anomalies.hitches_undecided++;
		return false;
	}
	suspect = memory_zeroed(1, sizeof(*suspect));
	*suspect = (struct suspect){ .hitch = *hitch, .client = client, .before = before };
	DL_APPEND(hitches->suspects, suspect);
	return true;
}

/* A few quick frames do not end a slow run, but each takes two slow ones out of it. */
static void end_slow_frame(struct frame_stream *stream)
{
	stream->slowness = (unsigned int)excess(stream->slowness, 2);
	if (!stream->slowness)
		stream->slow = (struct slow_frames){ 0 };
}

/* Long jobs that show nothing are computation on the GPU, and not frames. */
static bool a_display_has_moved(const struct hitches *hitches, uint64_t since_ns)
{
	const struct frame_stream *stream;

	DL_FOREACH(hitches->streams.list, stream)
		if (stream_is_display(stream) && stream->queued_ns > since_ns)
			return true;
	return false;
}

static void note_speed(struct hitches *hitches, struct frame_stream *stream,
		       const struct walk *walk, struct hitch frame)
{
	const uint64_t *cause_ns = walk->breakdown.cause_ns;
	uint64_t busy_ns = frame.duration_ns - cause_ns[CAUSE_IDLE] - cause_ns[CAUSE_UNKNOWN] -
			   cause_ns[CAUSE_VM_PAUSE];
	const struct gpu *gpu = &hitches->trackers->gpu;
	struct slow_frames *slow = &stream->slow;
	enum cause main = CAUSE_CPU;

	if (busy_ns <= hitches->config.slow_ns || busy_ns < frame.duration_ns / 4 * 3 ||
	    stream_is_starting(stream, frame.start_ns)) {
		end_slow_frame(stream);
		return;
	}
	stream->slowness = MIN(stream->slowness + 1, SLOW_RUN_FRAMES);
	if (!slow->frames++)
		slow->since_ns = frame.start_ns;
	for (enum cause cause = 0; cause <= CAUSE_IDLE; cause++) {
		slow->cause_ns[cause] += cause_ns[cause];
		if (cause < CAUSE_VM_PAUSE && slow->cause_ns[cause] > slow->cause_ns[main])
			main = cause;
	}
	slow->total_ns += frame.duration_ns;
	if (stream->slowness < SLOW_RUN_FRAMES || breakdown_cause(&walk->breakdown, NULL) != main ||
	    (main == CAUSE_HOST && !a_display_has_moved(hitches, slow->since_ns)))
		return;
	frame.pace_ns = UNKNOWN;
	gap_explain(walk, main, &frame);
	frame.is_mixed = slow->cause_ns[main] <= slow->total_ns / 2;
	if (frame.is_mixed)
		frame.culprit = (struct actor){ 0 };
	slow->device_does_3d =
		gpu->devices[gpu_device_index(gpu, stream->device)]->frames.has_submits;
	stream->software_rendering |= frame.software_rendering;
	hitches->slow(hitches->context, slow, &frame);
}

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
	bool client_is_guess = cause == CAUSE_IDLE && gap->on_display && walk->breakdown.cast.count;
	int32_t client;

	if ((!stream->frozen_ns && !stream_is_paced(stream)) ||
	    timeline_hole_end_ns(&hitches->trackers->timeline, NEED_SCHED) > gap->start_ns)
		return GAP_IDLE;
	if (client_is_guess) {
		*walk = gap_walk(hitches, stream, gap->start_ns);
		walk->follows_client = true;
		walk_from_reply(walk, reply);
		cause = breakdown_cause(&walk->breakdown, NULL);
	}
	if (cause == CAUSE_IDLE)
		return GAP_IDLE;
	client = gap_explain(walk, cause, gap);
	if (!stream->frozen_ns)
		return add_suspect(hitches, stream, gap, client, client_is_guess) ? GAP_HITCH :
										    GAP_IDLE;
	accept_hitch(hitches, stream, gap, stream->frozen_ns);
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
	note_speed(hitches, stream, &walk, gap);
	if (overlong)
		find_usual(hitches, stream, pace_ns, usual_ns);
	cause = breakdown_cause(&walk.breakdown, usual_ns);
	if (pace_ns != UNKNOWN && gap.duration_ns >= threshold_ns(hitches, pace_ns))
		return judge_long(hitches, stream, reply, &walk, cause, &gap);
	if (cause < CAUSE_UNKNOWN && overlong) {
		gap_explain(&walk, cause, &gap);
		stream_count_late(stream, &hitches->trackers->timeline, &gap);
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
	end_slow_frame(stream);
	return GAP_MOVING;
}

static void begin_stream(struct frame_stream *stream, const struct trackers *trackers)
{
	const struct task *task = tasks_find(&trackers->tasks, stream->own.process.id);

	if (timeline_elapsed_ns(&trackers->timeline) > ALREADY_MOVING_NS ||
	    (task && task->is_starting))
		stream->first_ns = stream->moving_since_ns = trackers->timeline.now_ns;
}

void gap_end(struct hitches *hitches, struct frame_stream *stream, uint32_t number,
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
		stream_rest(stream, timeline->now_ns);
	else
		stream->moving_frames++;
	stream->frames[stream->frame_count++ % STREAM_FRAMES] =
		(struct stream_frame){ timeline->now_ns, number };
	stream->queued_ns = reply->command.queued_ns;
	stream->gap_is_idle = stream->gap_was_searched = false;
	stream->frozen_tid = 0;
	stream->frozen_ns = 0;
	if (last)
		watch_suspects(hitches, stream, kind == GAP_IDLE ? UNKNOWN : interval_ns);
}
