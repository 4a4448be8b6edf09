#include "analyzer/hitches/frames/displays.h"

#include <utlist.h>

/* A display passes to another program once that has made this many frames in a row. */
#define TAKEOVER_FRAMES 3
/* A worker blocks a few times in a commit, for fences and for the commit before. */
#define ORIGIN_SPANS 8

/* The program's thread that queued @command, or had a kernel worker queue it; or 0. */
static int32_t origin_of(const struct trackers *trackers, const struct command *command)
{
	const struct task *task = tasks_find(&trackers->tasks, command->submitter.id);
	const struct span *span = task ? &task->span : NULL;

	if (!task || !task_is_worker(task))
		return command->basis == OWNER_SUBMITTER ? command->submitter.id : 0;
	for (int i = 0; span && i < ORIGIN_SPANS; i++) {
		if (span->arrived_ns <= command->queued_ns && span->end_state > END_PREEMPTED &&
		    span->end_state != END_BLOCKED) {
			task = span->waker_kind == WAKER_TASK ?
				       tasks_find(&trackers->tasks, (int32_t)span->waker) :
				       NULL;
			return task && !task_is_worker(task) ? task->tid : 0;
		}
		span = spans_before(&trackers->sched.spans, span);
	}
	return 0;
}

static void mark_server(const struct trackers *trackers, int32_t pid, bool serves)
{
	struct task *leader = tasks_find(&trackers->tasks, pid);

	if (leader)
		leader->serves = serves;
}

/* The display shows what its owner submits, so that needs no stream of its own. */
static void hand_display_to(struct frame_streams *streams, const struct trackers *trackers,
			    struct frame_stream *display, const struct actor *actor)
{
	struct frame_stream *stream, *next;

	if (display->frame_count && display->own.process.id != actor->process.id &&
	    (display->own.process.id || display->is_console)) {
		display->first_ns = trackers->timeline.now_ns;
		display->intervals_ns.count = 0;
		stream_stop(display);
	}
	mark_server(trackers, display->own.process.id, false);
	DL_FOREACH_SAFE(streams->list, stream, next)
		if (!stream_is_display(stream) && stream->own.process.id == actor->process.id)
			streams_remove(streams, stream);
	display->own = *actor;
	mark_server(trackers, actor->process.id, true);
}

/* Kernel workers queue most flips, so the owner is the program that woke the worker. */
static void find_display_owner(struct frame_streams *streams, const struct trackers *trackers,
			       struct frame_stream *display, const struct scanout *scanout,
			       const struct command *flush)
{
	const struct tasks *tasks = &trackers->tasks;
	const struct task *owner = tasks_find(tasks, display->own.process.id);
	bool is_console = name_is_worker(flush->submitter.name) && !scanout->flips;
	struct actor actor = actor_of(tasks, is_console ? 0 : origin_of(trackers, flush));

	/* The owner has exited, so its animation is over. Other flushes do not continue it. */
	if (owner && owner->exited && !is_console)
		stream_stop(display);
	if (!actor.process.id && (!owner || owner->exited || !trackers->sched.traced))
		actor = (struct actor){ flush->owner, flush->owner };
	if (actor.process.id && actor.process.id == display->own.process.id) {
		display->own = actor;
		display->rival_frames = 0;
	} else if (actor.process.id) {
		display->rival_frames =
			actor.process.id == display->rival_pid ? display->rival_frames + 1 : 1;
		display->rival_pid = actor.process.id;
		if (!display->own.process.id || display->rival_frames == TAKEOVER_FRAMES)
			hand_display_to(streams, trackers, display, &actor);
	}
	display->is_console = is_console;
}

struct frame_stream *displays_take(struct frame_streams *streams, const struct trackers *trackers,
				   const struct gpu_update *update)
{
	const struct command *flush = &update->command;
	struct frame_stream *display = streams_of_scanout(streams, flush->device, flush->scanout);

	if (!display)
		display = streams_add(streams, flush->device, flush->scanout);
	find_display_owner(streams, trackers, display,
			   &update->device->frames.scanouts[flush->scanout], flush);
	return display;
}
