#include "analyzer/rules/hangs/silence.h"

enum {
	BLOCKED_AFTER
};

static void check_worker(const struct rule_run *run, const struct device *device,
			 unsigned int index)
{
	const struct queue *queue = &device->queues[index];
	const struct task *worker =
		tasks_find(&run->trackers->tasks, queue->blame.batch.worker_tid);
	uint64_t since_ns = queue->blame.blocked_ns, blocked_ns = silence_trusted_ns(run, since_ns);
	struct occurrence occurrence = { .subject.device = device->number,
					 .since_ns = since_ns,
					 .weight = (double)blocked_ns,
					 .side = SIDE_GUEST };

	if (!since_ns || !worker || !queue->pairing.attached ||
	    blocked_ns < run->setting[BLOCKED_AFTER])
		return;
	occurrence.task = task_who(worker);
	occurrence_note(&occurrence, "blocked_ns", blocked_ns);
	occurrence_note(&occurrence, "pending", queue->pairing.attached);
	rule_report(
		run, &occurrence,
		"The guest's kernel worker %s was blocked for %s while handling a GPU reply\n"
		"No other reply on virtio%d's %s queue can be handled until it goes on. Commands "
		"waiting: %u.",
		who_name(&occurrence.task).s, text_duration(blocked_ns).s, device->number,
		gpu_queue_name(index), queue->pairing.attached);
}

static void blocked_tick(const struct rule_run *run)
{
	const struct device *device;

	for (unsigned int i = 0; (device = silence_device(run, i)); i++)
		for (unsigned int queue = 0; queue < GPU_QUEUES; queue++)
			check_worker(run, device, queue);
}

const struct rule rule_guest_stall = {
	.name = "guest-stall",
	.severity = SEVERITY_ERROR,
	.summary = "The kernel worker that handles replies is blocked inside one.",
	.advice =
		"This is most likely a deadlock in the guest's kernel. Read the worker's "
		"/proc/PID/stack, list the other blocked tasks with `echo w >/proc/sysrq-trigger`, "
		"and try another kernel.",
	.settings = { [BLOCKED_AFTER] = { "after", SETTING_NS, NS_PER_S } },
	.nature = RULE_STATE,
	.needs = NEED_GPU | NEED_SWITCHES,
	.tick = blocked_tick,
};
