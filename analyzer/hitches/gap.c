#include "analyzer/hitches/gap.h"

uint64_t gap_threshold_ns(const struct hitches *hitches, uint64_t pace_ns)
{
	double paced_ns = (double)hitches->config.paces * (double)known_or_zero(pace_ns);

	return MAX(hitches->config.min_ns, (uint64_t)MIN(paced_ns, (double)TIME_MAX_NS));
}

uint64_t gap_hitch_ns(const struct hitches *hitches, const struct frame_stream *stream)
{
	return gap_threshold_ns(hitches, stream_pace_ns(stream));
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
	struct stream_gap gap = { .id = stream->id,
				  .start_ns = stream_frame(stream, 0)->time_ns,
				  .pace_ns = stream_pace_ns(stream) };

	gap.duration_ns = hitches->trackers->timeline.now_ns - gap.start_ns;
	return (struct hitch){ .start_ns = gap.start_ns,
			       .duration_ns = gap.duration_ns,
			       .pace_ns = gap.pace_ns,
			       .on_display = stream_is_display(stream),
			       .device = stream->device,
			       .own = maker_of(stream),
			       .streams = { gap },
			       .stream_count = 1 };
}

int32_t gap_explain(const struct walk *walk, enum cause cause, struct hitch *hitch)
{
	int32_t client = culprit_explain(&walk->breakdown, cause, &walk->trackers->tasks, hitch);
	const struct timeline *timeline = &walk->trackers->timeline;

	if (hitch->state == STEP_UNSERVED)
		hitch->doubt = "Either a CPU quota held it back, or the host was not running that "
			       "CPU.";
	else if (hitch->cause == CAUSE_HOST &&
		 !timeline_recorded_since(timeline, NEED_SCHED, walk->since_ns))
		hitch->doubt = "Without scheduler events, a slow host looks the same as a reply "
			       "worker that is kept off the CPU.";
	else if (hitch->cause == CAUSE_UNKNOWN &&
		 !timeline_recorded_since(timeline, NEED_SCHED | NEED_WAKERS, walk->since_ns))
		hitch->doubt = "The trace lacks sched_switch, or sched_waking with its interrupt "
			       "flags. The program may just have been idle.";
	else if (hitch->cause == CAUSE_UNKNOWN)
		hitch->doubt =
			"Its wake-ups are missing, or were too many to keep. The program may "
			"just have been idle.";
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

struct client_set gap_clients(const struct hitches *hitches, const struct frame_stream *stream,
			      unsigned int frames)
{
	uint64_t limit_ns = gap_hitch_ns(hitches, stream);
	struct client_set clients = { 0 };
	struct walk walk;

	for (unsigned int back = 0; back < frames; back++)
		if (walk_past_frame(hitches, stream, back, limit_ns, &walk))
			for (unsigned int i = 0; i < walk.breakdown.clients.count; i++)
				client_set_add(&clients, walk.breakdown.clients.members[i].tid,
					       walk.breakdown.clients.members[i].pid);
	return clients;
}

void gap_find_usual(const struct hitches *hitches, const struct frame_stream *stream,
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

	if (hitch_end_ns(hitch) < trackers->timeline.from_ns)
		return;
	if (hitch->ended)
		stream_count_time(streams_find(&hitches->streams, hitch->streams[0].id),
				  &trackers->timeline, hitch_end_ns(hitch), hitch->duration_ns);
	if (hitch_in_focus(hitch, &trackers->tasks) && !ledger_offer(&hitches->ledger, hitch))
		hitches->trackers->anomalies.hitches_undecided++;
}
