#include "analyzer/trackers/gpu/blame.h"

/* With no scheduler events to show the worker sleeping, replies this close are one batch. */
#define BATCH_GAP_NS (100 * NS_PER_US)
/* No task or command is named as the cause of a shorter delay. */
#define NOTABLE_NS NS_PER_MS
/* Shorter waits overlap a host's ordinary work too often to mean anything. */
#define LATE_KICK_MIN_NS (8 * NS_PER_MS)
/* A worker that blocks this soon after the last reply of its batch is still handling that reply. */
#define HANDLER_NS (2 * NS_PER_MS)
/* A shorter block is as likely to be in the worker's next work item. */
#define BLOCKED_MIN_NS (100 * NS_PER_MS)

static bool continues_batch(const struct blame *blame, const struct sched *sched,
			    const struct task *worker)
{
	const struct timeline *timeline = sched->timeline;

	if (blame->batch.worker_tid != worker->tid || !blame->batch.last_ns)
		return false;
	if (blame->blocked_ns)
		return true;
	/* A trace may be filtered to some tasks, and then never shows the worker sleeping. */
	if (worker->state != TASK_UNSEEN &&
	    timeline_recorded_since(timeline, NEED_SWITCHES, blame->batch.last_ns))
		return worker->slept_ns < blame->batch.last_ns;
	return timeline->now_ns - blame->batch.last_ns <= BATCH_GAP_NS;
}

void blame_note_reply(struct blame *blame, const struct sched *sched, const struct task *worker)
{
	if (!continues_batch(blame, sched, worker)) {
		blame->batch.worker_tid = worker->tid;
		blame->batch.first_ns = sched->timeline->now_ns;
		blame->batch.wait_from_ns = worker->woken_ns;
		blame->batch.wait_until_ns = worker->wait_end_ns;
		blame->batch.waited_ns = worker->waited_since_woken_ns;
		blame->batch.holder = sched_longest_wait(sched, worker, worker->woken_ns).holder;
	}
	blame->batch.last_ns = sched->timeline->now_ns;
	blame->batch.moved_on = false;
	blame->blocked_ns = 0;
}

void blame_note_other_work(struct blame *blame, int32_t tid)
{
	if (tid != blame->batch.worker_tid)
		return;
	blame->batch.moved_on = true;
	blame->blocked_ns = 0;
}

/*
 * A work item never runs on two workers at once, so no reply is handled while the worker is blocked
 * in one. A worker also goes from one item to the next without sleeping, and the next may block
 * because the host has hung: on a full ring, say. So the block must be shown to be inside a reply.
 */
void blame_tick(struct blame *blame, const struct sched *sched, const struct pairing *pairing)
{
	const struct task *worker = tasks_find(sched->tasks, blame->batch.worker_tid);
	uint64_t reply_ns = blame->batch.last_ns;

	if (!worker || worker->state != TASK_ASLEEP || worker->end_state != END_BLOCKED ||
	    worker->since_ns < reply_ns || blame->batch.moved_on ||
	    !timeline_recorded_since(sched->timeline, NEED_SWITCHES | NEED_REPLIES, reply_ns)) {
		/* One that has been woken is about to go on with its batch. */
		if (!worker || worker->state == TASK_ASLEEP)
			blame->blocked_ns = 0;
		return;
	}
	if (sched->timeline->now_ns - worker->since_ns < BLOCKED_MIN_NS || blame->blocked_ns)
		return;
	if (pairing->batch_ns ||
	    (worker->since_ns - reply_ns <= HANDLER_NS &&
	     (!pairing->full_since_ns || pairing->full_since_ns > worker->since_ns)))
		blame->blocked_ns = worker->since_ns;
}

/* For how long the host worked on @served while @command, which came later, waited. */
static uint64_t held_up_ns(const struct served *served, const struct command *command)
{
	if (served->queued_ns >= command->queued_ns)
		return 0;
	return overlap_ns(served->from_ns, served->until_ns, command->queued_ns,
			  command->queued_ns + command->split.host_ns);
}

/* Several commands of one other program may take most of the time together. */
static void find_run_ahead(const struct blame *blame, struct command *command)
{
	const struct served *end = blame->served + MIN(blame->served_count, BLAME_RECENT);
	const struct served *longest = NULL;
	uint64_t sum_ns = 0;

	for (const struct served *at = blame->served; at < end; at++)
		if (at->command.owner.id && at->command.owner.id != command->owner.id &&
		    (!longest || held_up_ns(at, command) > held_up_ns(longest, command)))
			longest = at;
	for (const struct served *at = blame->served; longest && at < end; at++)
		if (at->command.owner.id == longest->command.owner.id)
			sum_ns += held_up_ns(at, command);
	if (longest && sum_ns > command->split.host_ns / 2)
		command->behind = longest->command;
}

static void find_predecessor(struct blame *blame, struct command *command)
{
	uint64_t done_ns = command->queued_ns + command->split.host_ns;
	uint64_t longest_ns = MAX(command->split.host_ns / 2, NOTABLE_NS);
	uint64_t from_ns = MAX(command->queued_ns, blame->host_done_ns);

	if (command->may_park)
		return;
	/*
	 * Some hosts interrupt once, after doing all that was queued. If this command was there for
	 * most of the time put down to the first of its batch, either of them could have taken it.
	 */
	if (blame->served_count) {
		struct served *last = &blame->served[(blame->served_count - 1) % BLAME_RECENT];

		if (last->batch_ns == blame->batch.first_ns &&
		    command->queued_ns < last->from_ns + (last->until_ns - last->from_ns) / 2)
			last->command = (struct command_ref){ 0 };
	}
	for (uint64_t i = 0; i < MIN(blame->served_count, BLAME_RECENT); i++) {
		uint64_t held_ns = held_up_ns(&blame->served[i], command);

		if (held_ns > longest_ns) {
			longest_ns = held_ns;
			command->behind = blame->served[i].command;
		}
	}
	if (!command->behind.type && command->split.host_ns >= NOTABLE_NS)
		find_run_ahead(blame, command);
	if (done_ns >= from_ns + NOTABLE_NS)
		blame->served[blame->served_count++ % BLAME_RECENT] =
			(struct served){ { command->seqno, command->type, command->owner },
					 command->queued_ns,
					 from_ns,
					 done_ns,
					 blame->batch.first_ns };
	blame->host_done_ns = MAX(blame->host_done_ns, done_ns);
}

/*
 * The host learns of a command from a kick, which follows the queue event and is not traced. A
 * submitter that lost its CPU straight after queueing, with the reply coming soon after it got the
 * CPU back, had not kicked yet.
 */
static void charge_late_kick(const struct sched *sched, struct command *command, uint64_t done_ns)
{
	const struct task *task = tasks_find(sched->tasks, command->submitter.id);
	uint64_t since_ns = MAX(command->queued_ns, sched->timeline->pause_end_ns);
	const struct span *span =
		task ? spans_long_wait(&sched->spans, &task->span, since_ns) : NULL;
	uint64_t length_ns;

	if (!span || span->end_state > END_PREEMPTED || span->arrived_ns > done_ns)
		return;
	length_ns = span_wait_ns(span);
	if (length_ns < LATE_KICK_MIN_NS ||
	    2 * (done_ns - command->queued_ns - length_ns) > length_ns)
		return;
	if (length_ns > command->split.worker_ns)
		command->cpu_holder = sched_longest_wait(sched, task, since_ns).holder;
	command->split.worker_ns += length_ns;
}

void blame_split(struct blame *blame, const struct sched *sched, struct pending *answered)
{
	struct command *command = &answered->command;
	struct split *split = &command->split;
	/* All the time up to the end of a VM pause counts as the host's. */
	uint64_t guest_from_ns = MAX(command->queued_ns, sched->timeline->pause_end_ns);
	uint64_t handled_from_ns = blame->batch.first_ns;

	/* The worker may have slept on a lock in mid-batch. */
	if (answered->returned_ns)
		handled_from_ns = MIN(handled_from_ns, answered->returned_ns);
	/* A command queued during the batch found the guest too busy to listen for its reply. */
	handled_from_ns = MAX(handled_from_ns, guest_from_ns);
	split->handling_ns = sched->timeline->now_ns - handled_from_ns;
	split->worker_ns = UNKNOWN;
	if (timeline_recorded_since(sched->timeline, NEED_SCHED, command->queued_ns)) {
		split->worker_ns =
			MIN(blame->batch.waited_ns,
			    overlap_ns(blame->batch.wait_from_ns, blame->batch.wait_until_ns,
				       guest_from_ns, handled_from_ns));
		if (split->worker_ns >= NOTABLE_NS)
			command->cpu_holder = blame->batch.holder;
		charge_late_kick(sched, command, handled_from_ns - split->worker_ns);
	}
	split->host_ns = command->latency_ns - split->handling_ns - known_or_zero(split->worker_ns);
	find_predecessor(blame, command);
}
