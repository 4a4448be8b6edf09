/* Rules on commands that do not come back: host-stall, ring-full, fence-overdue. */
#include "analyzer/rules/rules.h"

/* A stuck task is reported at each heartbeat for as long as it stays stuck. */
#define STUCK_FRESH_NS (600 * NS_PER_MS)
/* Rings have at least 16 descriptors, and a command seldom takes more than three. */
#define FULL_RING_MIN_COMMANDS 5

static const struct device *device_at(const struct rule_run *run, unsigned int index)
{
	return index < run->trackers->gpu.device_count ? run->trackers->gpu.devices[index] : NULL;
}

static uint64_t trusted_since(const struct rule_run *run, uint64_t since_ns)
{
	return MAX(since_ns, timeline_trusted_ns(&run->trackers->timeline));
}

static bool is_starved(const struct rule_run *run, const struct task *task, uint64_t length_ns)
{
	bool just_served = task->state != TASK_ASLEEP && task->spell_waited_ns >= length_ns &&
			   run->now_ns - task->wait_end_ns < RULES_TICK_NS;

	return just_served || sched_waiting_ns(&run->trackers->sched, task) >= length_ns;
}

/*
 * Silence is not the host's doing while the reply may be waiting for a worker, or the kick that
 * tells the host of the command may be waiting for its submitter. Any worker that is bound to a CPU
 * ("kworker/3:1") could be the one with the reply.
 */
static bool guest_explains(const struct rule_run *run, const struct queue *queue,
			   const struct command *oldest, uint64_t silent_ns)
{
	const struct tasks *tasks = &run->trackers->tasks;
	const struct task *task = tasks_find(tasks, queue->blame.batch.worker_tid);

	if (!run->trackers->sched.traced)
		return false;
	if (task && (task->state == TASK_RUNNING || task->state == TASK_WAITING) &&
	    task->slept_ns < queue->blame.batch.last_ns && task->since_ns > task->spell_ns &&
	    task->spell_ns)
		return true;
	DL_FOREACH(tasks->living, task) {
		bool bound_worker = task_is_worker(task) && task->name[strlen("kworker/")] != 'u';

		if ((bound_worker ||
		     (task->tid == oldest->submitter.id && task->slept_ns < oldest->queued_ns)) &&
		    is_starved(run, task, silent_ns / 2))
			return true;
	}
	return false;
}

static void report_stall(const struct rule_run *run, const struct command *oldest,
			 uint64_t since_ns, uint32_t open)
{
	struct sighting sighting = rule_sighting_of(oldest);
	uint64_t silent_ns = run->now_ns - since_ns;

	sighting.since_ns = since_ns;
	sighting.side = SIDE_HOST;
	/* Both queues usually stall together, and the control queue says more. */
	sighting.weight = (double)silent_ns + (oldest->queue == GPU_CONTROL ? (double)NS_PER_S : 0);
	sighting_note(&sighting, "silent_ns", silent_ns);
	sighting_note(&sighting, "in_flight", open);
	rule_report(run, &sighting,
		    "No reply reached the guest on virtio%d's %s queue for %s, with %u in flight; "
		    "the oldest is %s from %s",
		    oldest->device, gpu_queue_name(oldest->queue), text_duration(silent_ns).s, open,
		    gpu_command_name(oldest->type).s, rule_name(&oldest->owner).s);
}

static void check_silence(const struct rule_run *run, const struct queue *queue)
{
	const struct command *oldest = pairing_oldest(&queue->pairing, true);
	uint64_t since_ns, silent_ns;

	if (!oldest)
		return;
	since_ns = trusted_since(run, MAX(oldest->queued_ns, queue->pairing.last_reply_ns));
	silent_ns = excess(run->now_ns, since_ns);
	if (silent_ns >= run->setting[STALL_AFTER] &&
	    (rule_is_active(run, RULE_HOST_STALL, oldest->device) ||
	     !guest_explains(run, queue, oldest, silent_ns)))
		report_stall(run, oldest, since_ns, queue->pairing.in_flight);
}

/* How long the task in @index has been stuck with no reply that could have freed it; or 0. */
static uint64_t stuck_for_ns(const struct rule_run *run, unsigned int index)
{
	const struct stuck_task *stuck = &run->trackers->gpu.stuck[index];
	int queue = strstr(stuck->fact.function, "cursor") ? GPU_CURSOR : GPU_CONTROL;
	uint64_t since_ns = trusted_since(run, stuck->fact.since_ns);
	const struct device *device;

	if (!stuck->seen_ns || run->now_ns - stuck->seen_ns > STUCK_FRESH_NS)
		return 0;
	for (unsigned int i = 0; (device = device_at(run, i)); i++)
		if (i == index)
			since_ns = MAX(since_ns, device->queues[queue].pairing.last_reply_ns);
	return excess(stuck->seen_ns, since_ns);
}

static struct sighting stuck_sighting(const struct event_stuck *fact, uint64_t stuck_ns)
{
	struct sighting sighting = { .subject.device = fact->device,
				     .since_ns = fact->since_ns,
				     .weight = (double)stuck_ns,
				     .side = SIDE_HOST,
				     .evidence = { { "blocked_ns", (double)stuck_ns } } };

	if (strncmp(fact->name, "kworker/", strlen("kworker/")) != 0) {
		sighting.task.id = fact->tid;
		memcpy(sighting.task.name, fact->name, TASK_NAME_SIZE);
	}
	return sighting;
}

static struct rule_name stuck_name(const struct sighting *sighting)
{
	return sighting->task.id ? rule_name(&sighting->task) :
				   (struct rule_name){ "a kernel worker" };
}

static void stall_tick(const struct rule_run *run)
{
	const struct device *device;

	for (unsigned int i = 0; (device = device_at(run, i)); i++)
		for (int queue = 0; queue < GPU_QUEUES; queue++)
			check_silence(run, &device->queues[queue]);
	for (unsigned int i = 0; i <= GPU_DEVICES_MAX; i++) {
		const struct event_stuck *fact = &run->trackers->gpu.stuck[i].fact;
		uint64_t stuck_ns = stuck_for_ns(run, i);
		struct sighting sighting;

		if (stuck_ns < run->setting[STALL_AFTER])
			continue;
		sighting = stuck_sighting(fact, stuck_ns);
		rule_report(run, &sighting,
			    "No reply reached the guest for at least %s, in a hang whose start was "
			    "not seen: %s is blocked in %s",
			    text_duration(stuck_ns).s, stuck_name(&sighting).s,
			    text_name(fact->function).s);
	}
}

/* The reply that ends a stall gives its exact length. */
static void stall_replied(const struct rule_run *run, const struct gpu_step *step)
{
	uint64_t since_ns =
		trusted_since(run, MAX(step->command.queued_ns, step->previous_reply_ns));

	if (step->paired && excess(run->now_ns, since_ns) >= run->setting[STALL_AFTER] &&
	    !command_may_linger(&step->command) &&
	    rule_is_active(run, RULE_HOST_STALL, step->command.device))
		report_stall(run, &step->command, since_ns, step->depth_before);
}

const struct rule rule_host_stall = {
	.name = "host-stall",
	.severity = SEVERITY_ERROR,
	.summary = "Commands are open and no reply reaches the guest, while the guest runs.",
	.advice = "Look at the VMM's log and at what its GPU and display threads are doing. A lost "
		  "interrupt looks the same from here: see whether virtio's count in "
		  "/proc/interrupts still rises.",
	.settings = { [STALL_AFTER] = { "after", UNIT_NS, NS_PER_S } },
	.nature = RULE_STATE,
	.tick = stall_tick,
	.replied = stall_replied,
};

enum {
	FULL_AFTER
};

static void check_full(const struct rule_run *run, const struct device *device, unsigned int index,
		       uint64_t since_ns)
{
	const struct pairing *pairing = &device->queues[index].pairing;
	uint64_t full_ns = since_ns ? excess(run->now_ns, trusted_since(run, since_ns)) : 0;
	struct sighting sighting = { .subject = { device->number, { index } },
				     .since_ns = since_ns,
				     .weight = (double)full_ns };
	const struct command *oldest;
	uint32_t owned;

	if (full_ns < run->setting[FULL_AFTER])
		return;
	oldest = pairing_oldest(pairing, false);
	if (oldest && !guest_explains(run, &device->queues[index], oldest, full_ns))
		sighting.side = SIDE_HOST;
	sighting.task = pairing_main_owner(pairing, &owned);
	sighting_note(&sighting, "full_ns", full_ns);
	sighting_note(&sighting, "in_flight", pairing->in_flight);
	rule_report(run, &sighting,
		    "virtio%d's %s ring had no room for %s; most of it is taken by %s",
		    device->number, gpu_queue_name(index), text_duration(full_ns).s,
		    rule_name(&sighting.task).s);
}

/* When the longest wait for ring space that only the probe shows began; or 0. */
static uint64_t probe_wait_since_ns(const struct rule_run *run)
{
	const struct probes *probes = &run->trackers->gpu.probes;

	for (unsigned int i = 0; i < probes->count; i++) {
		const struct probe_record *record = &probes->records[i];
		const struct task *task = tasks_find(&run->trackers->tasks, record->tid);

		if (!run->trackers->sched.traced ||
		    (task && task->state == TASK_ASLEEP && task->end_state == END_BLOCKED))
			return record->time_ns;
	}
	return 0;
}

static void full_tick(const struct rule_run *run)
{
	const struct device *device, *deepest = NULL;
	uint32_t depth = FULL_RING_MIN_COMMANDS - 1;

	for (unsigned int i = 0; (device = device_at(run, i)); i++) {
		const struct pairing *control = &device->queues[GPU_CONTROL].pairing;

		for (unsigned int queue = 0; queue < GPU_QUEUES; queue++)
			check_full(run, device, queue, device->queues[queue].pairing.full_since_ns);
		/* A probe record names no device. */
		if (control->mode == PAIRING_INFERRED && control->in_flight > depth) {
			depth = control->in_flight;
			deepest = device;
		}
	}
	if (deepest && probe_wait_since_ns(run))
		check_full(run, deepest, GPU_CONTROL,
			   MAX(probe_wait_since_ns(run),
			       deepest->queues[GPU_CONTROL].pairing.last_reply_ns));

	for (unsigned int i = 0; i <= GPU_DEVICES_MAX; i++) {
		const struct event_stuck *fact = &run->trackers->gpu.stuck[i].fact;
		uint64_t stuck_ns = stuck_for_ns(run, i);
		struct sighting sighting;
		bool cursor = strstr(fact->function, "cursor");

		if (stuck_ns < run->setting[FULL_AFTER] ||
		    (!cursor && !strstr(fact->function, "queue")))
			continue;
		sighting = stuck_sighting(fact, stuck_ns);
		sighting.subject.number[0] = cursor ? GPU_CURSOR : GPU_CONTROL;
		rule_report(run, &sighting,
			    "The %s ring has no room: %s has waited for at least %s",
			    gpu_queue_name(sighting.subject.number[0]), stuck_name(&sighting).s,
			    text_duration(stuck_ns).s);
	}
}

/* These two catch what began and ended between ticks. */
static void full_replied(const struct rule_run *run, const struct gpu_step *step)
{
	check_full(run, step->device, step->command.queue, step->full_since_ns);
}

static void full_queued(const struct rule_run *run, const struct gpu_step *step)
{
	const struct split *split = &step->command.split;

	if (step->queue->pairing.mode == PAIRING_INFERRED && split->ring_ns != UNKNOWN &&
	    !rule_excused(run, step->device->number, command_begun_ns(&step->command)))
		check_full(run, step->device, GPU_CONTROL, command_begun_ns(&step->command));
}

const struct rule rule_ring_full = {
	.name = "ring-full",
	.severity = SEVERITY_WARNING,
	.summary = "A queue has no room, so whoever submits to it sleeps uninterruptibly.",
	.advice = "With host-stall, this is its symptom. Otherwise the process named submits "
		  "faster than the host works: limit its frame rate or its uploads.",
	.settings = { [FULL_AFTER] = { "after", UNIT_NS, 100 * NS_PER_MS } },
	.nature = RULE_STATE,
	.tick = full_tick,
	.queued = full_queued,
	.replied = full_replied,
};

enum {
	OVERDUE_AFTER
};

static void check_overdue(const struct rule_run *run, const struct pairing *pairing,
			  const struct command *command)
{
	uint64_t since_ns = command->queued_ns, open_ns;
	struct sighting sighting;

	/* Time inside a stall or a pause is theirs. */
	if (rule_excused(run, command->device, since_ns))
		since_ns = trusted_since(run, run->rules->stall.until_ns);
	open_ns = excess(run->now_ns, since_ns);
	/* Unless a later command has overtaken it, it is only waiting its turn. */
	if (open_ns < run->setting[OVERDUE_AFTER] || pairing->newest_answered_ns <= since_ns)
		return;
	sighting = rule_sighting_of(command);
	sighting.minor = command_may_linger(command);
	sighting.subject = rule_subject(command->device, &command->owner);
	sighting.subject.number[0] = sighting.minor;
	sighting.since_ns = since_ns;
	sighting.weight = (double)open_ns;
	sighting.side = SIDE_HOST;
	sighting_note(&sighting, "open_ns", open_ns);
	sighting_note(&sighting, "fence", command->fence_id);
	sighting_note(&sighting, "context", command->context);
	rule_report(run, &sighting,
		    "A fenced %s from %s, in context %u, stayed open for %s while later commands "
		    "were answered%s",
		    gpu_command_name(command->type).s, rule_name(&command->owner).s,
		    command->context, text_duration(open_ns).s,
		    sighting.minor ? "; on a context's own ring that can be intended" : "");
}

static void overdue_tick(const struct rule_run *run)
{
	const struct device *device;
	const struct pending *pending;

	for (unsigned int i = 0; (device = device_at(run, i)); i++) {
		const struct pairing *pairing = &device->queues[GPU_CONTROL].pairing;

		DL_FOREACH(pairing->lists[PENDING_FENCED], pending) {
			if (run->now_ns - pending->command.queued_ns < run->setting[OVERDUE_AFTER])
				break;
			check_overdue(run, pairing, &pending->command);
		}
	}
}

const struct rule rule_fence_overdue = {
	.name = "fence-overdue",
	.severity = SEVERITY_WARNING,
	.summary = "A fenced command stays open while later ones are answered.",
	.advice = "That context's GPU work is not finishing. Look for a GPU hang or reset in the "
		  "host's kernel log, and at the renderer's log.",
	.settings = { [OVERDUE_AFTER] = { "after", UNIT_NS, 2 * NS_PER_S } },
	.nature = RULE_STATE,
	.tick = overdue_tick,
};
