#include "analyzer/rules/hangs/silence.h"
#include "analyzer/rules/rules.h"

/* Rings have at least 16 descriptors, and a command seldom takes more than three. */
#define FULL_RING_MIN_COMMANDS 5

enum {
	FULL_AFTER
};

/* @answered is the command whose reply made room, or NULL while there is none. */
static enum side side_of(const struct rule_run *run, int32_t device, const struct queue *queue,
			 const struct command *answered, uint64_t full_ns)
{
	const struct command *oldest = pairing_oldest(&queue->pairing, false);

	if (rule_is_active(run, RULE_LOST_INTERRUPT, device))
		return SIDE_UNKNOWN;
	/* Only in a stall is the host the likelier cause without a look at the reply worker. */
	if (!timeline_recorded_since(&run->trackers->timeline, NEED_SCHED, run->now_ns - full_ns) &&
	    !queue->blame.blocked_ns &&
	    (queue->pairing.batch_ns ||
	     full_ns < run->rules->config.settings[RULE_HOST_STALL][STALL_AFTER]))
		return SIDE_UNKNOWN;
	if (answered)
		return 2 * (answered->latency_ns - answered->split.host_ns) > full_ns ? SIDE_GUEST :
											SIDE_HOST;
	if (!oldest)
		return SIDE_UNKNOWN;
	return silence_is_guests(run, queue, oldest, full_ns) ? SIDE_GUEST : SIDE_HOST;
}

static void check_full(const struct rule_run *run, const struct device *device, unsigned int index,
		       uint64_t since_ns, const struct gpu_update *reply)
{
	const struct queue *queue = &device->queues[index];
	uint64_t full_ns = since_ns ? silence_trusted_ns(run, since_ns) : 0;
	struct occurrence occurrence = { .subject = { device->number, { index }, "" },
					 .since_ns = since_ns,
					 .weight = (double)full_ns };
	uint32_t owned;

	if (full_ns < run->setting[FULL_AFTER] ||
	    !(reply ? reply->was_trusted : pairing_replies_trusted(&queue->pairing)))
		return;
	occurrence.side = side_of(run, device->number, queue,
				  reply && reply->paired ? &reply->command : NULL, full_ns);
	occurrence.task = pairing_main_owner(&queue->pairing, &owned);
	occurrence_note(&occurrence, "full_ns", full_ns);
	occurrence_note(&occurrence, "in_flight",
			reply ? reply->depth_before : queue->pairing.in_flight);
	rule_report(run, &occurrence,
		    "virtio%d's %s ring was full for %s, which blocks every program that uses it\n"
		    "Most of the commands in it were from %s.",
		    device->number, gpu_queue_name(index), text_duration(full_ns).s,
		    who_name(&occurrence.task).s);
}

/* When the longest wait for ring space that only the probe shows began; or 0. */
static uint64_t probe_wait_since_ns(const struct rule_run *run, uint64_t last_reply_ns)
{
	const struct probes *probes = &run->trackers->gpu.probes;

	for (unsigned int i = 0; i < probes->count; i++) {
		const struct probe_record *record = &probes->records[i];
		const struct task *task = tasks_find(&run->trackers->tasks, record->tid);

		if (!run->trackers->sched.traced ||
		    (task && task->state == TASK_ASLEEP && task->end_state == END_BLOCKED))
			return MAX(record->time_ns, last_reply_ns);
	}
	return 0;
}

static void check_stuck(const struct rule_run *run, unsigned int index)
{
	const struct event_stuck *fact = &run->trackers->gpu.stuck[index].fact;
	uint64_t stuck_ns = silence_stuck_ns(run, index);
	enum gpu_queue_index queue = silence_stuck_queue(fact);
	struct occurrence occurrence;

	if (stuck_ns < run->setting[FULL_AFTER] ||
	    (queue == GPU_CONTROL && !strstr(fact->function, "queue")))
		return;
	occurrence = silence_stuck_occurrence(fact, stuck_ns);
	occurrence.subject.number[0] = queue;
	if (silence_stuck_by_guest(run, index, stuck_ns))
		occurrence.side = SIDE_GUEST;
	rule_report(run, &occurrence,
		    "The %s ring was full, and %s waited at least %s for room in it",
		    gpu_queue_name(queue), silence_stuck_name(&occurrence).s,
		    text_duration(stuck_ns).s);
}

static void full_tick(const struct rule_run *run)
{
	const struct device *device, *deepest = NULL;
	uint32_t depth = FULL_RING_MIN_COMMANDS - 1;

	for (unsigned int i = 0; (device = silence_device(run, i)); i++) {
		const struct pairing *control = &device->queues[GPU_CONTROL].pairing;

		for (unsigned int queue = 0; queue < GPU_QUEUES; queue++)
			check_full(run, device, queue, device->queues[queue].pairing.full_since_ns,
				   NULL);
		/* A probe record names no device. */
		if (control->mode == PAIRING_INFERRED && control->in_flight > depth) {
			depth = control->in_flight;
			deepest = device;
		}
	}
	if (deepest)
		check_full(run, deepest, GPU_CONTROL,
			   probe_wait_since_ns(run,
					       deepest->queues[GPU_CONTROL].pairing.last_reply_ns),
			   NULL);
	for (unsigned int i = 0; i <= GPU_DEVICES_MAX; i++)
		check_stuck(run, i);
}

/* Catches what began and ended between ticks. */
static void full_replied(const struct rule_run *run, const struct gpu_update *update)
{
	uint64_t since_ns = update->full_since_ns;

	if (update->queue->pairing.mode == PAIRING_INFERRED &&
	    update->depth_before >= FULL_RING_MIN_COMMANDS)
		since_ns = probe_wait_since_ns(run, update->previous_reply_ns);
	check_full(run, update->device, update->command.queue, since_ns, update);
}

const struct rule rule_ring_full = {
	.name = "ring-full",
	.severity = SEVERITY_WARNING,
	.summary = "A queue has no room, so whoever submits to it sleeps uninterruptibly.",
	.advice = "With a stall, this is its symptom. Otherwise the process named submits "
		  "faster than the host works: limit its frame rate or its uploads.",
	.settings = { [FULL_AFTER] = { "after", SETTING_NS, 100 * NS_PER_MS } },
	.nature = RULE_STATE,
	.needs = NEED_GPU,
	.tick = full_tick,
	.replied = full_replied,
};
