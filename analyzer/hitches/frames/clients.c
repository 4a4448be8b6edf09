#include "analyzer/hitches/frames/clients.h"

/*
 * Where no handover shows, a submission begins a frame if it comes this long after the last frame's
 * first, or sooner if the thread has slept in between.
 */
#define BURST_NS (10 * NS_PER_MS)
#define BURST_AFTER_SLEEP_NS (2 * NS_PER_MS)
#define SPANS_BACK_MAX 16
/* After this many submissions with no handover, a program shows its work some other way. */
#define UNHANDED_SUBMITS_MAX 64

static struct frame_stream *stream_for(struct frame_streams *streams, struct trackers *trackers,
				       const struct who *process, int32_t device)
{
	struct frame_stream *stream = streams_of_process(streams, process->id);

	/* Another program may have come to have the same pid. */
	if (stream && !stream_is_display(stream) && stream->own.process.serial != process->serial) {
		streams_remove(streams, stream);
		trackers->anomalies.streams_evicted++;
		stream = NULL;
	}
	if (!stream && streams_make_room(streams, trackers->timeline.now_ns,
					 &trackers->anomalies.streams_evicted)) {
		stream = streams_add(streams, device, -1);
		stream->own.process = *process;
	}
	return stream && !stream_is_display(stream) ? stream : NULL;
}

static bool begins_burst(const struct trackers *trackers, const struct frame_stream *stream,
			 const struct command *submit)
{
	const struct task *task = tasks_find(&trackers->tasks, submit->submitter.id);
	const struct span *span = task && task->span.arrived_ns ? &task->span : NULL;
	uint64_t frame_ns = stream_frame(stream, 0)->queued_ns;
	uint64_t since_frame_ns = excess(submit->queued_ns, frame_ns);

	if (since_frame_ns >= BURST_NS || since_frame_ns < BURST_AFTER_SLEEP_NS || !span)
		return since_frame_ns >= BURST_AFTER_SLEEP_NS;
	for (int i = 0; span && span->woken_ns > frame_ns && i < SPANS_BACK_MAX; i++) {
		if (span->woken_ns <= submit->queued_ns && span->end_state > END_PREEMPTED)
			return true;
		span = spans_before(&trackers->sched.spans, span);
	}
	return false;
}

/*
 * The first submission after a handover begins a frame. A handover to a server that was not
 * listening leaves no sign, so one is assumed. That is after each submission, unless the program
 * has shown that it makes several for a frame: by doing so while the server listened, or regularly.
 */
static bool begins_frame(const struct trackers *trackers, struct frame_stream *stream,
			 const struct command *submit)
{
	struct recent_values *counts = &stream->submits_per_handover;
	bool listened = submit->server_listens_ns < stream->submit_ns;
	uint64_t usual = recent_rank(counts, 15);

	stream->submit_ns = submit->queued_ns;
	if ((int32_t)(submit->handovers - stream->handovers) > 0) {
		if (stream->submits)
			recent_add(counts, stream->unhanded_submits);
		stream->handovers = submit->handovers;
		stream->unhanded_submits = 1;
		stream->hands_elsewhere = false;
		stream->assumed_frames -= stream->assumed_frames > 0;
		return true;
	}
	stream->unhanded_submits++;
	if (!stream->submits)
		return true;
	stream->hands_elsewhere |= listened && stream->frame_submits > UNHANDED_SUBMITS_MAX;
	if (!submit->has_server || stream->hands_elsewhere)
		return begins_burst(trackers, stream, submit);
	if (listened) {
		stream->sure_submits = stream->frame_submits + 1;
		stream->sure_frame = stream->frame_count;
		return false;
	}
	if (counts->count < STREAM_FRAMES / 2 || usual != recent_rank(counts, 80))
		usual = stream->frame_count - stream->sure_frame < STREAM_FRAMES / 2 ?
				stream->sure_submits :
				1;
	if (stream->frame_submits < usual)
		return false;
	stream->assumed_frames = MIN(stream->assumed_frames + 1, STREAM_INTERVALS);
	return true;
}

struct frame_stream *clients_take_command(struct frame_streams *streams, struct trackers *trackers,
					  const struct command *command)
{
	struct frame_stream *stream;

	if (command->type == GPU_CTX_DESTROY) {
		/* The program is ending, and may take its time over the rest. */
		stream = streams_of_process(streams, command->owner.id);
		if (stream)
			stream_stop(stream);
		return NULL;
	}
	if (command->type != GPU_SUBMIT_3D || command_is_parked(command))
		return NULL;
	stream = stream_for(streams, trackers, &command->owner, command->device);
	if (!stream)
		return NULL;
	if (!begins_frame(trackers, stream, command)) {
		stream->frame_submits++;
		return NULL;
	}
	stream->submits = true;
	stream->frame_submits = 1;
	stream->own = (struct actor){ command->submitter, command->owner };
	return stream;
}

/* The messages of a program that draws in software are one frame until a display has shown one. */
static struct frame_stream *take_message(const struct frame_streams *streams,
					 struct frame_stream *stream, const struct actor *client,
					 uint64_t now_ns)
{
	const struct stream_frame *last = stream_frame(stream, 0);

	for (const struct frame_stream *display = streams->list;
	     !stream->submits && display && stream_is_display(display); display = display->next)
		if (!last || (stream_frame(display, 0)->time_ns > last->time_ns &&
			      now_ns - last->time_ns >= BURST_NS)) {
			stream->own = *client;
			return stream;
		}
	return NULL;
}

/* The last sleep of @task that began before @time_ns, if it is a recent one; or NULL. */
static const struct span *sleep_before(const struct trackers *trackers, const struct task *task,
				       uint64_t time_ns)
{
	const struct span *span = task->span.arrived_ns ? &task->span : NULL;

	for (int i = 0; span && i < SPANS_BACK_MAX; i++) {
		if (span->end_state == END_SLEEPING && span->left_ns < time_ns)
			return span;
		span = spans_before(&trackers->sched.spans, span);
	}
	return NULL;
}

struct frame_stream *clients_take_answer(struct frame_streams *streams, struct trackers *trackers,
					 const struct task *task)
{
	struct frame_stream *stream = streams_of_process(streams, task_process_id(task));
	const struct task *server = tasks_find(&trackers->tasks, task->server_tid);
	const struct span *before_work, *listening;

	if (!stream || stream_is_display(stream) || stream->submits || !server ||
	    stream->own.thread.id != task->tid)
		return NULL;
	before_work = sleep_before(trackers, task, task->left_ns);
	if (!before_work || stream_frame(stream, 0)->time_ns > before_work->woken_ns)
		return NULL;
	listening = sleep_before(trackers, server, before_work->woken_ns);
	if (listening && listening->woken_ns >= task->left_ns)
		return NULL;
	return take_message(streams, stream, &stream->own, trackers->timeline.now_ns);
}

struct frame_stream *clients_take_handover(struct frame_streams *streams, struct trackers *trackers,
					   int32_t tid, const struct task *server)
{
	struct actor client = actor_of(&trackers->tasks, tid);
	struct task *leader = tasks_find(&trackers->tasks, client.process.id);
	const struct frame_stream *display = streams->list;
	struct frame_stream *stream;

	if (!leader || task_is_worker(leader) || leader == server)
		return NULL;
	leader->handovers++;
	leader->server_tid = server->tid;
	/* It only passes on the frames of its own clients. */
	leader->serves |= !strcmp(leader->name, "Xwayland");
	stream = leader->serves || !display || !stream_is_display(display) ?
			 NULL :
			 stream_for(streams, trackers, &client.process, display->device);
	if (!stream)
		return NULL;
	/* A program may try the GPU, and then draw in software after all. */
	if (leader->handovers - stream->handovers > STREAM_INTERVALS && !stream_is_moving(stream))
		stream->submits = false;
	return take_message(streams, stream, &client, trackers->timeline.now_ns);
}
