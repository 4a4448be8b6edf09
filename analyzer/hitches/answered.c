/* Finds the stream that an answered command is a frame of, and whose that stream is. */
#include <utlist.h>

#include "analyzer/hitches/hitches.h"
#include "analyzer/hitches/judge.h"
#include "analyzer/hitches/walk.h"

/* A display passes to another program once that has made this many frames in a row. */
#define TAKEOVER_FRAMES 3
/*
 * A program submits several times for one frame. A submission begins another frame if it comes this
 * long after the last frame's first, or sooner if the thread has slept in between.
 */
#define BURST_NS (10 * NS_PER_MS)
#define BURST_AFTER_SLEEP_NS (2 * NS_PER_MS)
#define BURST_SPANS_MAX 8

/* The display shows what its owner submits, so that needs no stream of its own. */
static void hand_display_to(struct hitches *hitches, struct frame_stream *display,
			    const struct actor *actor)
{
	struct frame_stream *stream, *next;

	if (display->frame_count && display->own.process.id != actor->process.id &&
	    (display->own.process.id || display->is_console)) {
		display->first_ns = hitches->trackers->timeline.now_ns;
		display->interval_count = 0;
		stream_restart(display, display->first_ns);
	}
	DL_FOREACH_SAFE(hitches->streams.list, stream, next)
		if (!stream_is_display(stream) && stream->own.process.id == actor->process.id)
			streams_remove(&hitches->streams, stream);
	display->own = *actor;
}

/* Kernel workers queue most flips, so the owner is the program that woke the worker. */
static void find_display_owner(struct hitches *hitches, struct frame_stream *display,
			       const struct scanout *scanout, const struct command *flush)
{
	const struct tasks *tasks = &hitches->trackers->tasks;
	const struct task *owner = tasks_find(tasks, display->own.process.id);
	bool is_console = name_is_worker(flush->submitter.name) && !scanout->flips;
	struct actor actor =
		actor_of(tasks, is_console ? 0 : walk_to_origin(hitches->trackers, flush));

	/* The owner has exited, so its animation is over. Other flushes do not continue it. */
	if (owner && owner->exited && !is_console)
		stream_restart(display, hitches->trackers->timeline.now_ns);
	if (!actor.process.id && (!owner || owner->exited || !hitches->trackers->sched.traced))
		actor = (struct actor){ flush->owner, flush->owner };
	if (actor.process.id && actor.process.id == display->own.process.id) {
		display->own = actor;
		display->rival_frames = 0;
	} else if (actor.process.id) {
		display->rival_frames =
			actor.process.id == display->rival_pid ? display->rival_frames + 1 : 1;
		display->rival_pid = actor.process.id;
		if (!display->own.process.id || display->rival_frames == TAKEOVER_FRAMES)
			hand_display_to(hitches, display, &actor);
	}
	display->is_console = is_console;
}

static void take_flush(struct hitches *hitches, struct gpu_step *step, uint32_t number)
{
	const struct command *flush = &step->command;
	struct frame_stream *display =
		streams_of_scanout(&hitches->streams, flush->device, flush->scanout);

	if (!display)
		display = streams_add(&hitches->streams, flush->device, flush->scanout, NULL);
	find_display_owner(hitches, display, &step->device->frames.scanouts[flush->scanout], flush);
	judge_frame(hitches, display, number, &step->frame);
	if (!display->is_console && display->own.process.id)
		step->frame.owner = display->own.process;
}

static bool begins_frame(const struct hitches *hitches, const struct frame_stream *stream,
			 const struct command *submit)
{
	const struct task *task = tasks_find(&hitches->trackers->tasks, submit->submitter.id);
	uint64_t since_frame_ns = excess(submit->queued_ns, stream->queued_ns);
	const struct span *span = task && task->span.arrived_ns ? &task->span : NULL;

	if (since_frame_ns >= BURST_NS || since_frame_ns < BURST_AFTER_SLEEP_NS || !span)
		return since_frame_ns >= BURST_AFTER_SLEEP_NS;
	for (int i = 0; span && span->woken_ns > stream->queued_ns && i < BURST_SPANS_MAX; i++) {
		if (span->woken_ns <= submit->queued_ns && span->end_state > END_PREEMPTED)
			return true;
		span = spans_before(&hitches->trackers->sched.spans, span);
	}
	return false;
}

static void take_submit(struct hitches *hitches, const struct command *submit, uint32_t number)
{
	struct frame_stream *stream = streams_of_process(&hitches->streams, submit->owner.id);
	struct frame frame;

	if (stream && (stream_is_display(stream) || !begins_frame(hitches, stream, submit)))
		return;
	/* Another program may have come to have the same pid. */
	if (stream && stream->own.process.serial != submit->owner.serial) {
		streams_remove(&hitches->streams, stream);
		hitches->trackers->anomalies.streams_evicted++;
		stream = NULL;
	}
	if (!stream)
		stream = streams_add(&hitches->streams, submit->device, -1,
				     &hitches->trackers->anomalies.streams_evicted);
	stream->own = (struct actor){ submit->submitter, submit->owner };
	judge_frame(hitches, stream, number, &frame);
}

void hitches_replied(struct hitches *hitches, struct gpu_step *step, int32_t worker_tid)
{
	const struct command *command = &step->command;
	uint32_t number = replies_add(&hitches->replies, command, worker_tid);
	struct task *worker = tasks_find(&hitches->trackers->tasks, worker_tid);
	struct frame_stream *stream;

	if (worker)
		worker->reply = number;
	if (step->is_frame)
		take_flush(hitches, step, number);
	if (!step->paired || command->basis != OWNER_SUBMITTER)
		return;
	if (command->type == GPU_SUBMIT_3D && !command_is_parked(command))
		take_submit(hitches, command, number);
	/* A program that destroys its context is ending, and may take its time over the rest. */
	stream = command->type == GPU_CTX_DESTROY ?
			 streams_of_process(&hitches->streams, command->owner.id) :
			 NULL;
	if (stream)
		stream_restart(stream, hitches->trackers->timeline.now_ns);
}
