#include "analyzer/hitches/hitches.h"

#include <stdlib.h>
#include <utlist.h>

#include "analyzer/hitches/frames/clients.h"
#include "analyzer/hitches/frames/displays.h"
#include "analyzer/hitches/verdict/held.h"
#include "analyzer/hitches/verdict/incidents.h"
#include "analyzer/hitches/verdict/intervals.h"
#include "analyzer/hitches/verdict/lags.h"
#include "shared/memory.h"

/* Its ended gaps may still be hitches, and are settled like any other. */
static void forget_stream(void *context, struct frame_stream *stream)
{
	struct hitches *hitches = context;
	struct gap *gap;

	if (stream->account && stream->account->open_gap)
		stream->account->open_gap->hitch.ended = true;
	DL_FOREACH(hitches->gaps, gap)
		gap->is_decided |= gap->hitch.streams[0].id == stream->id;
	account_free(stream->account);
}

void hitches_init(struct hitches *hitches, struct trackers *trackers, const struct stacks *stacks,
		  const struct hitches_config *config, const struct hitches_listener *listener)
{
	*hitches = (struct hitches){ .config = *config,
				     .listener = *listener,
				     .trackers = trackers,
				     .stacks = stacks,
				     .evidence.trackers = trackers,
				     .streams = { .removed = forget_stream, .context = hitches },
				     .books = hitches };
	hitches->evidence.replies.ring = memory_zeroed(REPLIES_MAX, sizeof(struct reply));
}

static void drop_unsettled(struct hitches *hitches)
{
	struct frame_stream *stream;
	struct press *press, *next;

	DL_FOREACH(hitches->streams.list, stream)
		stream->account->open_gap = NULL;
	while (hitches->gaps)
		gaps_remove(hitches, hitches->gaps);
	DL_FOREACH_SAFE(hitches->presses, press, next)
		free(press);
	hitches->presses = NULL;
	hitches->current_count = 0;
}

void hitches_exit(struct hitches *hitches)
{
	drop_unsettled(hitches);
	while (hitches->streams.list)
		streams_remove(&hitches->streams, hitches->streams.list);
	store_exit(&hitches->store);
	rolling_clear(&hitches->input, &input_shape);
	free(hitches->current);
	free(hitches->evidence.replies.ring);
}

void hitches_replied(struct hitches *hitches, struct gpu_update *update, int32_t worker_tid)
{
	const struct command *command = &update->command;
	struct stream_frame frame = { hitches->trackers->timeline.now_ns, command->queued_ns,
				      replies_add(&hitches->evidence.replies, command, worker_tid),
				      command->submitter.id };
	struct task *worker = tasks_find(&hitches->trackers->tasks, worker_tid);
	struct frame_stream *stream;

	if (worker)
		worker->reply = frame.reply;
	if (update->is_frame) {
		struct frame_stream *display =
			displays_take(&hitches->streams, hitches->trackers, update);
		uint64_t last_ns = display->frame_count ? stream_frame(display, 0)->time_ns : 0;
		enum gap_verdict verdict = intervals_take_frame(hitches, display, &frame);

		update->frame.late = verdict >= GAP_LATE;
		update->frame.interval_ns = verdict <= GAP_UNEVEN || verdict == GAP_UNEXPLAINED ?
						    UNKNOWN :
						    frame.time_ns - last_ns;
		if (!display->is_console && display->own.process.id)
			update->frame.owner = display->own.process;
		lags_take_frame(hitches, replies_find(&hitches->evidence.replies, frame.reply));
	} else if (update->paired && command->basis == OWNER_SUBMITTER) {
		stream = clients_take_command(&hitches->streams, hitches->trackers, command);
		if (stream)
			intervals_take_frame(hitches, stream, &frame);
	}
}

void hitches_woken(struct hitches *hitches, const struct event *event, const struct task *woken)
{
	struct frame_streams *streams = &hitches->streams;
	struct frame_stream *stream =
		woken->serves ?
			clients_take_handover(streams, hitches->trackers, event->tid, woken) :
			clients_take_answer(streams, hitches->trackers, woken);

	if (stream)
		intervals_take_frame(hitches, stream,
				     &(struct stream_frame){ event->time_ns, event->time_ns, 0,
							     stream->own.thread.id });
}

void hitches_note(struct hitches *hitches, const struct event *event)
{
	if (event->kind == EVENT_MASTER) {
		struct task *master = tasks_find(&hitches->trackers->tasks, event->master.pid);

		if (master)
			master->serves = true;
	} else if (event->kind == EVENT_INPUT_PROBE) {
		hitches->traces_input |= event->probe.installed;
	} else if (event->kind == EVENT_INPUT) {
		/* Another tool's probe may have let more than presses through. */
		if (event->input.type == 1 && event->input.value == 1)
			lags_take_press(hitches, event);
	} else if (event->kind == EVENT_STEAL || event->kind == EVENT_THROTTLED ||
		   event->kind == EVENT_FEATURES) {
		withheld_note(&hitches->evidence.withheld, event);
	} else {
		sleep_facts_note(&hitches->evidence.facts, &hitches->trackers->tasks, event);
		if (event->kind == EVENT_HELD || event->kind == EVENT_LOCK_WAIT)
			held_take(hitches, event);
	}
}

void hitches_follow_presses(struct hitches *hitches, const struct event *event)
{
	struct press *press;

	DL_FOREACH(hitches->presses, press)
		press_follow(press, hitches->trackers, &hitches->streams, event);
}

/* A hole shows only at the next event of its kind, which may come after the gap was walked. */
static void note_holes(struct hitches *hitches)
{
	const struct timeline *timeline = &hitches->trackers->timeline;
	struct gap *gap;

	DL_FOREACH(hitches->gaps, gap)
		for (unsigned int kind = 0; kind < NEED_KINDS; kind++)
			if ((NEED_CPUS | NEED_GPU | NEED_SCHED) & 1U << kind &&
			    gap_is_long(hitches, gap) &&
			    timeline->new_hole_start_ns[kind] < hitch_end_ns(&gap->hitch) &&
			    timeline->hole_end_ns[kind] > gap->hitch.start_ns) {
				gap->is_blind = true;
				gap->is_shown = false;
				gap_judge(hitches, gap);
			}
}

void hitches_tick(struct hitches *hitches, uint32_t hung)
{
	const struct timeline *timeline = &hitches->trackers->timeline;
	struct frame_stream *stream;

	/* What a pause of the VM has frozen shows when that is over. */
	if (!hitches->books || (timeline->now_ns < timeline->pause_end_ns && !hitches->finishing))
		return;
	hitches->hung = hung;
	DL_FOREACH(hitches->streams.list, stream)
		intervals_tick(hitches, stream);
	lags_tick(hitches);
	held_tick(hitches);
	note_holes(hitches);
	incidents_tick(hitches);
}

void hitches_finish(struct hitches *hitches, uint32_t hung)
{
	hitches->finishing = true;
	hitches_tick(hitches, hung);
}

void hitches_leave_to(struct hitches *hitches, struct hitches *ahead)
{
	drop_unsettled(hitches);
	ahead->books = hitches;
	hitches->books = NULL;
}

bool hitches_is_unsettled(const struct hitches *hitches, uint64_t time_ns)
{
	const struct frame_stream *stream;
	const struct gap *gap;

	DL_FOREACH(hitches->gaps, gap)
		if (gap->hitch.start_ns < time_ns && (gap->hitch.ended || !gap->rests))
			return true;
	DL_FOREACH(hitches->streams.list, stream)
		if (stream_is_moving(stream) && stream->account->gap_start_ns < time_ns)
			return true;
	return hitches->presses && hitches->presses->time_ns <= time_ns;
}
