#include <stdio.h>

#include "analyzer/rules/hangs/silence.h"

/* The longest present wait for @command's fence, or NULL. */
static const struct fence_wait *find_waiter(const struct rule_run *run,
					    const struct command *command)
{
	if (!timeline_recorded_since(&run->trackers->timeline, NEED_FENCE_WAITS,
				     command->queued_ns))
		return NULL;
	return fences_find_waiter(&run->trackers->gpu.fences, command->fence_id);
}

static void report_maybe_parked(const struct rule_run *run, const struct command *command,
				struct occurrence *occurrence, uint64_t open_ns)
{
	occurrence->minor = true;
	occurrence->subject.number[0] = 1;
	occurrence->advice =
		"To learn what kind of context it is, start vgpumon before that program.";
	rule_report(
		run, occurrence,
		"A fence of %s stayed open for %s, which may be on purpose\n"
		"A cross-domain context, as in a Wayland proxy, keeps one open while it is idle. "
		"The creation of context %u was not seen.",
		who_name(&command->owner).s, text_duration(open_ns).s, command->context);
}

static void check_command(const struct rule_run *run, const struct queue *queue,
			  const struct command *command)
{
	/* Time inside a stall or a pause is reported by those rules. */
	uint64_t since_ns = MAX(command->queued_ns, rule_disrupted_until_ns(run, command->device));
	uint64_t open_ns = excess(run->now_ns, since_ns);
	const struct fence_wait *wait = find_waiter(run, command);
	bool overtaken = queue->pairing.newest_answered_ns > since_ns;
	struct occurrence occurrence;
	char waiter[128] = "";

	if (open_ns < run->setting[OVERDUE_AFTER] || command_is_parked(command))
		return;
	/* Otherwise it is only waiting its turn, and host-stall looks at the queue as a whole. */
	if (!overtaken &&
	    !(command_has_ring_fence(command) && command != pairing_oldest(&queue->pairing, true) &&
	      !silence_is_guests(run, queue, command, open_ns)))
		return;
	occurrence = rule_occurrence_of(command);
	occurrence.subject = rule_subject(command->device, &command->owner);
	occurrence.since_ns = since_ns;
	occurrence.weight = (double)open_ns;
	occurrence_note(&occurrence, "open_ns", open_ns);
	occurrence_note(&occurrence, "fence", command->fence_id);
	occurrence_note(&occurrence, "context", command->context);
	if (command->may_park && !wait) {
		report_maybe_parked(run, command, &occurrence, open_ns);
		return;
	}
	if (wait) {
		occurrence.victim = actor_of(&run->trackers->tasks, wait->thread.id).process;
		snprintf(waiter, sizeof(waiter), ", and %s waited for it",
			 who_name(&wait->thread).s);
	}
	occurrence.side = SIDE_HOST;
	rule_report(run, &occurrence,
		    "The host left GPU work of %s unfinished for %s%s\n"
		    "It is a fenced %s in context %u%s.",
		    who_name(&command->owner).s, text_duration(open_ns).s, waiter,
		    gpu_command_name(command->type).s, command->context,
		    overtaken ? ". Later commands were answered" : "");
}

static bool is_pending(const struct rule_run *run, uint32_t seqno)
{
	const struct device *device;
	const struct pending *pending;

	for (unsigned int i = 0; (device = silence_device(run, i)); i++)
		DL_FOREACH(device->queues[GPU_CONTROL].pairing.lists[PENDING_FENCED], pending)
			if ((uint32_t)pending->command.fence_id == seqno &&
			    pairing_replies_trusted(&device->queues[GPU_CONTROL].pairing))
				return true;
	return false;
}

/* A wait shows a late fence even if its command, or the replies, are not in the trace. */
static void check_wait(const struct rule_run *run, const struct fence_wait *wait)
{
	uint64_t since_ns = MAX(wait->since_ns, rule_disrupted_until_ns(run, -1));
	uint64_t waited_ns = excess(run->now_ns, since_ns);
	const struct task *task = tasks_find(&run->trackers->tasks, wait->thread.id);
	struct occurrence occurrence = { .subject = rule_subject(-1, &wait->thread),
					 .since_ns = since_ns,
					 .weight = (double)waited_ns,
					 .side = SIDE_HOST,
					 .task = wait->thread };

	if (wait->ended_ns || waited_ns < run->setting[OVERDUE_AFTER] ||
	    !timeline_recorded_since(&run->trackers->timeline, NEED_FENCE_WAITS, wait->since_ns) ||
	    !task || (task->state != TASK_ASLEEP && task->state != TASK_UNSEEN) ||
	    is_pending(run, wait->seqno) || silence_starved_task(run, NULL, waited_ns / 2))
		return;
	occurrence.victim = tasks_process(&run->trackers->tasks, task);
	occurrence_note(&occurrence, "open_ns", waited_ns);
	occurrence_note(&occurrence, "fence", wait->seqno);
	rule_report(
		run, &occurrence,
		"%s waited %s for a virtio-gpu fence\n"
		"The trace does not show which command fence %u belongs to. Record the virtio_gpu "
		"events to see that.",
		who_name(&wait->thread).s, text_duration(waited_ns).s, wait->seqno);
}

static void overdue_tick(const struct rule_run *run)
{
	const struct fences *fences = &run->trackers->gpu.fences;
	const struct device *device;
	const struct pending *pending;

	for (unsigned int i = 0; (device = silence_device(run, i)); i++) {
		const struct queue *queue = &device->queues[GPU_CONTROL];

		/* While some have come back, any of the fences may be among them. */
		if (!pairing_replies_trusted(&queue->pairing) ||
		    (queue->pairing.returned && !rule_is_active(run, run->id, device->number)))
			continue;
		DL_FOREACH(queue->pairing.lists[PENDING_FENCED], pending) {
			if (run->now_ns - pending->command.queued_ns < run->setting[OVERDUE_AFTER])
				break;
			check_command(run, queue, &pending->command);
		}
	}
	for (unsigned int i = 0; i < fences->count; i++)
		check_wait(run, &fences->waits[i]);
}

const struct rule rule_fence_overdue = {
	.name = "fence-overdue",
	.severity = SEVERITY_WARNING,
	.per_process = true,
	.summary = "The host does not finish a context's fenced work.",
	.advice = "That context's GPU work is not finishing. Look for a GPU hang or reset in the "
		  "host's kernel log, and at the renderer's log.",
	.settings = { [OVERDUE_AFTER] = { "after", SETTING_NS, 2 * NS_PER_S } },
	.nature = RULE_STATE,
	.needs = NEED_GPU,
	.or_needs = NEED_FENCE_WAITS,
	.tick = overdue_tick,
};
