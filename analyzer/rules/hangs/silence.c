#include "analyzer/rules/hangs/silence.h"

#include "analyzer/rules/rules.h"

uint64_t silence_length_ns(const struct rule_run *run, const struct queue *queue,
			   const struct command *oldest)
{
	const struct pairing *pairing = &queue->pairing;
	uint64_t since_ns = MAX(oldest->queued_ns, pairing->last_reply_ns);

	if (pairing_replies_trusted(pairing))
		return silence_trusted_ns(run, since_ns);
	/* Without replies, a queue event's num_free still shows that nothing had come back. */
	if (pairing->mode != PAIRING_EXACT)
		return 0;
	return excess(silence_trusted_ns(run, MAX(since_ns, pairing->reclaim_ns)),
		      run->now_ns - pairing->last_queue_ns);
}

static bool is_starved(const struct rule_run *run, const struct task *task, uint64_t length_ns)
{
	bool just_served = task->state != TASK_ASLEEP && task->waited_since_woken_ns >= length_ns &&
			   run->now_ns - task->wait_end_ns < RULES_TICK_NS;

	return just_served || sched_waiting_ns(&run->trackers->sched, task) >= length_ns;
}

/* Any worker that is bound to a CPU could be the one with the reply. */
const struct task *silence_starved_task(const struct rule_run *run, const struct command *oldest,
					uint64_t length_ns)
{
	const struct task *task;

	if (!timeline_recorded_since(&run->trackers->timeline, NEED_SWITCHES, run->now_ns))
		return NULL;
	DL_FOREACH(run->trackers->tasks.living, task) {
		bool owes_kick = oldest && task->tid == oldest->submitter.id &&
				 task->slept_ns < oldest->queued_ns;

		if ((owes_kick || task_bound_cpu(task) >= 0) && is_starved(run, task, length_ns))
			return task;
	}
	return NULL;
}

bool silence_is_mid_batch(const struct rule_run *run, const struct queue *queue)
{
	const struct task *task = tasks_find(&run->trackers->tasks, queue->blame.batch.worker_tid);

	return task && (task->state == TASK_RUNNING || task->state == TASK_WAITING) &&
	       task->slept_ns < queue->blame.batch.last_ns && task->woken_ns &&
	       task->since_ns > task->woken_ns &&
	       timeline_recorded_since(&run->trackers->timeline, NEED_SWITCHES,
				       queue->blame.batch.last_ns);
}

bool silence_is_guests(const struct rule_run *run, const struct queue *queue,
		       const struct command *oldest, uint64_t silent_ns)
{
	/* The ring shows a batch that the worker has begun and not finished. */
	return queue->pairing.batch_ns || queue->blame.blocked_ns ||
	       silence_is_mid_batch(run, queue) || silence_starved_task(run, oldest, silent_ns / 2);
}

enum gpu_queue_index silence_stuck_queue(const struct event_stuck *fact)
{
	return strstr(fact->function, "cursor") ? GPU_CURSOR : GPU_CONTROL;
}

bool silence_stuck_by_guest(const struct rule_run *run, unsigned int index, uint64_t stuck_ns)
{
	const struct device *device;

	for (unsigned int i = 0; (device = silence_device(run, i)); i++)
		if ((i == index || index == GPU_DEVICES_MAX) &&
		    device->queues[GPU_CONTROL].blame.blocked_ns)
			return true;
	return silence_starved_task(run, NULL, stuck_ns / 2);
}

uint64_t silence_stuck_ns(const struct rule_run *run, unsigned int index)
{
	const struct stuck_task *stuck = &run->trackers->gpu.stuck[index];
	uint64_t trusted_ns = rule_trusted_ns(run),
		 since_ns = MAX(stuck->fact.since_ns, trusted_ns);
	const struct device *device = silence_device(run, index);
	uint64_t reply_ns = 0;

	if (!stuck->seen_ns || run->now_ns - stuck->seen_ns > FACT_LAPSE_NS)
		return 0;
	if (device)
		reply_ns = device->queues[silence_stuck_queue(&stuck->fact)].pairing.last_reply_ns;
	/* A fenced error overtakes earlier fences, which can leave the counters apart for good. */
	if (!stuck->fact.tid && reply_ns > stuck->fact.since_ns)
		return 0;
	return excess(stuck->seen_ns, MAX(since_ns, reply_ns));
}

struct occurrence silence_stuck_occurrence(const struct event_stuck *fact, uint64_t stuck_ns)
{
	struct occurrence occurrence = { .subject.device = fact->device,
					 .since_ns = fact->since_ns,
					 .weight = (double)stuck_ns,
					 .side = SIDE_HOST,
					 .evidence = { { "blocked_ns", (double)stuck_ns } } };

	if (!name_is_worker(fact->name)) {
		occurrence.task.id = fact->tid;
		memcpy(occurrence.task.name, fact->name, TASK_NAME_SIZE);
	}
	return occurrence;
}

struct who_name silence_stuck_name(const struct occurrence *occurrence)
{
	return occurrence->task.id ? who_name(&occurrence->task) :
				     (struct who_name){ "a kernel worker" };
}
