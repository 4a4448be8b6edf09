#include "analyzer/hitches/freeze.h"

#include <utlist.h>

/* A gap is judged once it is this long, and by what its threads have done in that much time. */
#define FREEZE_NS NS_PER_S
/* A spinner often stops just as loading starts, so work after a shorter animation is no freeze. */
#define LONG_MOVING_NS (800 * NS_PER_MS)
/* Work that ends this soon, with no frame after it, was a program finishing or pausing. */
#define FINISHING_NS (3 * NS_PER_S)
#define WAKEES_MAX 8

static enum cause cause_between(const struct hitches *hitches, const struct frame_stream *stream,
				int32_t tid, uint64_t since_ns, uint64_t until_ns,
				struct walk *walk)
{
	*walk = gap_walk(hitches, stream, since_ns);
	walk_from_thread(walk, tid, until_ns);
	return breakdown_cause(&walk->breakdown, NULL);
}

/* What has held up the thread @tid of late; CAUSE_UNKNOWN or CAUSE_IDLE if nothing has. */
static enum cause present_cause(const struct hitches *hitches, const struct frame_stream *stream,
				int32_t tid, struct walk *walk)
{
	uint64_t now_ns = hitches->trackers->timeline.now_ns;
	const struct task *task = tasks_find(&hitches->trackers->tasks, tid);
	uint64_t since_ns = MAX(excess(now_ns, FREEZE_NS), stream_frame(stream, 0)->time_ns);
	enum cause cause = cause_between(hitches, stream, tid, since_ns, now_ns, walk);
	bool voluntary = cause == CAUSE_CPU || cause == CAUSE_IO || cause == CAUSE_CPU_WAIT;

	/* A thread that still gets replies is not frozen, and a hung host has rules of its own. */
	if (!task || task->exited || cause == CAUSE_HOST || cause == CAUSE_VM_PAUSE ||
	    (voluntary && stream->moving_since_ns &&
	     stream_frame(stream, 0)->time_ns - stream->moving_since_ns < LONG_MOVING_NS))
		return CAUSE_IDLE;
	return cause;
}

static bool is_held_up(const struct hitches *hitches, const struct frame_stream *stream,
		       int32_t tid)
{
	struct walk walk;

	return present_cause(hitches, stream, tid, &walk) < CAUSE_UNKNOWN;
}

/* A guess at whether a sleeper is waiting for @task: it was idle, and is busy since the last frame.
 */
static bool got_busy(const struct hitches *hitches, const struct frame_stream *stream,
		     const struct task *task)
{
	uint64_t start_ns = stream_frame(stream, 0)->time_ns;
	uint64_t before_ns = excess(start_ns, gap_hitch_ns(hitches, stream));
	struct walk walk;

	if ((task->state == TASK_ASLEEP && task->end_state != END_BLOCKED &&
	     task->end_state != END_STOPPED) ||
	    !is_held_up(hitches, stream, task->tid))
		return false;
	return cause_between(hitches, stream, task->tid, excess(before_ns, FREEZE_NS / 4),
			     before_ns, &walk) >= CAUSE_UNKNOWN;
}

/* @tid if it is held up itself, or else the thread that it seems to be waiting for, or 0. */
static int32_t find_holdup(const struct hitches *hitches, const struct frame_stream *stream,
			   int32_t tid)
{
	const struct tasks *tasks = &hitches->trackers->tasks;
	const struct task *sleeper = tasks_find(tasks, tid), *task = sleeper;
	uint64_t start_ns = stream_frame(stream, 0)->time_ns;

	if (!sleeper || is_held_up(hitches, stream, tid))
		return sleeper ? tid : 0;
	if (sleeper->exited || sleeper->state != TASK_ASLEEP ||
	    sleeper->since_ns > start_ns + FREEZE_NS / 2)
		return 0;
	for (int i = 0; i < WAKEES_MAX && task->wakee && (task = tasks_find(tasks, task->wakee));
	     i++) {
		if (!gap_program_is_starting(hitches, task_process_id(task), start_ns) &&
		    got_busy(hitches, stream, task))
			return task->tid;
		/* A compositor's other clients have nothing to do with this one. */
		if (task_process_id(task) != task_process_id(sleeper) &&
		    streams_of_process(&hitches->streams, task_process_id(task)))
			break;
	}
	DL_FOREACH(tasks->living, task)
		if (task_process_id(task) == task_process_id(sleeper) &&
		    got_busy(hitches, stream, task))
			return task->tid;
	return 0;
}

static int32_t find_frozen_thread(const struct hitches *hitches, const struct frame_stream *stream)
{
	int32_t tid = find_holdup(hitches, stream, stream->own.thread.id);
	struct client_set clients = gap_clients(hitches, stream, WATCHED_FRAMES);

	/* A client with a stream of its own is judged there, and a display only shares its fate. */
	for (unsigned int i = 0; !tid && i < clients.count; i++) {
		const struct frame_stream *other =
			streams_of_process(&hitches->streams, clients.members[i].pid);

		tid = other ? (other->is_frozen ? other->frozen_tid : 0) :
			      find_holdup(hitches, stream, clients.members[i].tid);
	}
	return tid;
}

/* The oldest command on @stream's device that has been unanswered for most of @gap; or NULL. */
static const struct command *
awaited_command(const struct gpu *gpu, const struct frame_stream *stream, const struct hitch *gap)
{
	const struct device *device = gpu->devices[gpu_device_index(gpu, stream->device)];
	const struct command *oldest = NULL;
	const struct pending *pending;

	for (int list = 0; list < PENDING_DETACHED; list++) {
		DL_FOREACH(device->queues[GPU_CONTROL].pairing.lists[list], pending) {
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

/* The whole path is one step, as nothing has happened since. */
static void explain_as(struct hitch *hitch, enum step_state state, uint64_t since_ns)
{
	hitch->state = state;
	hitch->cause = step_kinds[state].cause;
	hitch->cause_ns = hitch_end_ns(hitch) - since_ns;
	hitch->path[hitch->step_count++] = (struct hitch_step){ .start_ns = since_ns,
								.duration_ns = hitch->cause_ns,
								.state = state,
								.type = hitch->command.type,
								.actor = hitch->waiter };
}

/* False if no thread of the stream is held up. */
static bool explain_thread(const struct hitches *hitches, struct frame_stream *stream,
			   struct hitch *hitch)
{
	struct walk recent, whole;
	enum cause cause;

	if (stream->is_console ||
	    !timeline_recorded_since(&hitches->trackers->timeline, NEED_SCHED, hitch->start_ns))
		return false;
	/* The search goes through every thread, so it is made only when the gap is first judged. */
	if (!stream->gap_was_searched)
		stream->frozen_tid = find_frozen_thread(hitches, stream);
	stream->gap_was_searched = true;
	cause = present_cause(hitches, stream, stream->frozen_tid, &recent);
	if (cause >= CAUSE_UNKNOWN)
		return false;
	gap_explain(cause_between(hitches, stream, stream->frozen_tid, hitch->start_ns,
				  hitch_end_ns(hitch), &whole) == cause ?
			    &whole :
			    &recent,
		    cause, hitch);
	return true;
}

/* Nothing holds up the stream any more, and yet no frame has come. */
static void thaw(struct hitches *hitches, struct frame_stream *stream, uint64_t gap_ns)
{
	if (stream->is_frozen && stream->frozen_by_work && gap_ns < FINISHING_NS) {
		ledger_withdraw_freeze(&hitches->ledger, stream->id);
		stream->is_frozen = false;
	}
}

void freeze_check(struct hitches *hitches, struct frame_stream *stream, bool host_hung,
		  bool trace_ends)
{
	const struct trackers *trackers = hitches->trackers;
	uint64_t start_ns = stream_frame(stream, 0)->time_ns;
	uint64_t gap_ns = trackers->timeline.now_ns - start_ns;
	const struct command *command;
	struct hitch hitch;

	if (stream->gap_is_idle || (gap_ns < FREEZE_NS && !trace_ends) ||
	    gap_ns < gap_hitch_ns(hitches, stream) ||
	    trackers->timeline.now_ns < trackers->timeline.pause_end_ns + FREEZE_NS / 2)
		return;
	stream->gap_is_idle = true;
	if (!stream_is_paced(stream) ||
	    !timeline_recorded_since(&trackers->timeline, NEED_GPU, start_ns))
		return;
	hitch = gap_so_far(hitches, stream);
	command = awaited_command(&trackers->gpu, stream, &hitch);
	/* With a command unanswered, look again at the next tick: a rule may yet blame the host. */
	stream->gap_is_idle = !command;
	if (command && host_hung) {
		hitch.command = *command;
		explain_as(&hitch, STEP_HOST, MAX(command->queued_ns, start_ns));
	} else if (!explain_thread(hitches, stream, &hitch) ||
		   (hitch.state == STEP_BLOCKED &&
		    (command || fences_find_wait(&trackers->gpu.fences, hitch.waiter.thread.id)))) {
		thaw(hitches, stream, gap_ns);
		return;
	}
	stream->frozen_by_work = hitch.cause == CAUSE_CPU || hitch.cause == CAUSE_IO;
	if (gap_ns < FREEZE_NS && stream->frozen_by_work)
		return;
	stream->gap_is_idle = false;
	stream->is_frozen = true;
	gap_offer(hitches, &hitch);
}

/* A wait for the device is left to the rules on hangs. */
static bool waits_for_gpu(const struct event_held *held)
{
	return strstr(held->function, "virtio_gpu") || strstr(held->function, "dma_fence") ||
	       strstr(held->function, "drm_");
}

void freeze_note_held(struct hitches *hitches, const struct event_held *held)
{
	const struct timeline *timeline = &hitches->trackers->timeline;
	const struct frame_stream *stream = streams_of_process(&hitches->streams, held->pid);
	uint64_t since_ns = MAX(held->since_ns, timeline->start_ns);
	struct actor actor = actor_of(&hitches->trackers->tasks, held->tid);
	struct hitch hitch;

	/* Only a program's main thread speaks for it, and only if no frame has come since. */
	if (held->tid != held->pid || timeline->now_ns < since_ns + FREEZE_NS ||
	    (held->state != END_STOPPED && waits_for_gpu(held)) ||
	    (stream &&
	     (stream->is_frozen || stream_frame(stream, 0)->time_ns > since_ns + FREEZE_NS / 4)))
		return;
	if (!actor.thread.id) {
		actor.thread.id = held->tid;
		memcpy(actor.thread.name, held->name, TASK_NAME_SIZE);
		actor.process = actor.thread;
	}
	hitch = (struct hitch){ .start_ns = since_ns,
				.duration_ns = timeline->now_ns - since_ns,
				.pace_ns = UNKNOWN,
				.on_display = held->master || (stream && stream_is_display(stream)),
				.device = stream ? stream->device : -1,
				.own = actor,
				.streams = { { .id = stream ? stream->id : 0,
					       .start_ns = since_ns,
					       .duration_ns = timeline->now_ns - since_ns,
					       .pace_ns = UNKNOWN } },
				.stream_count = stream != NULL,
				.culprit = actor,
				.waiter = actor };
	if (held->state != END_STOPPED)
		memcpy(hitch.function, held->function, sizeof(hitch.function));
	explain_as(&hitch, held->state == END_STOPPED ? STEP_STOPPED : STEP_BLOCKED, since_ns);
	if (held->state != END_STOPPED && !held->function[0])
		hitch.doubt = "/proc does not say where it is blocked, so it may be waiting for "
			      "the host.";
	gap_offer(hitches, &hitch);
}
