#include <inttypes.h>

#include "analyzer/rules/rules.h"
#include "analyzer/rules/silence.h"

/* The kernel lets a starved task in after 950 ms, so that is the longest wait that is common. */
#define STARVED_NS (900 * NS_PER_MS)
#define MONITOR_NAME "vgpumon"

enum {
	DELAY_FRAME,
	DELAY_WAITS,
	DELAY_LONG
};
enum {
	WAITS,
	WAITED_NS
};

/* A recording knows our threads only by their names, which all begin the same way. */
static bool is_monitor(const struct who *task)
{
	return !strncmp(task->name, MONITOR_NAME, strlen(MONITOR_NAME));
}

static struct occurrence holder_occurrence(const struct who *holder)
{
	struct occurrence occurrence = { .subject = rule_subject(-1, holder),
					 .side = SIDE_GUEST,
					 .task = *holder };

	if (is_monitor(holder)) {
		occurrence.subject = (struct subject){ .device = -1, .name = MONITOR_NAME };
		occurrence.side = SIDE_UNKNOWN;
		occurrence.advice =
			"That is the monitor itself, so these waits end when it stops. Its work is "
			"brief unless the guest's CPUs are emulated or the host is short of CPU. "
			"Use --quiet, a longer --interval or --no-sched.";
	}
	return occurrence;
}

/* The meter of the thread that kept GPU work waiting longest. */
static const struct meter *main_holder(const struct rule_run *run, const struct meter *best)
{
	for (struct meter *meter = run->rules->meters; meter; meter = meter->hh.next) {
		if (meter->key.rule != run->id || !meter->who.id || is_monitor(&meter->who))
			continue;
		meter_advance(meter, timeline_elapsed_ns(&run->trackers->timeline));
		if (meter->sum[WAITED_NS] > best->sum[WAITED_NS])
			best = meter;
	}
	return best;
}

static void report_long(const struct rule_run *run, const struct cpu_wait *wait)
{
	struct who waiter = task_who(wait->task);
	struct occurrence occurrence = holder_occurrence(&wait->holder);

	occurrence.since_ns = wait->since_ns;
	occurrence.weight = (double)wait->length_ns;
	occurrence_note(&occurrence, "waits", 1);
	occurrence_note(&occurrence, "waited_ns", wait->length_ns);
	rule_report(run, &occurrence, "%s kept GPU work off the CPU: %s waited for %s",
		    rule_name(&wait->holder).s, rule_name(&waiter).s,
		    text_duration(wait->length_ns).s);
}

/* The worker has had @command's reply, or has been too busy to fetch it, for @length_ns. */
static void check_batch(const struct rule_run *run, const struct queue *queue,
			const struct command *command, uint64_t length_ns)
{
	const struct task *worker =
		tasks_find(&run->trackers->tasks, queue->blame.batch.worker_tid);
	uint64_t since_ns = run->now_ns - length_ns;
	struct occurrence occurrence;
	struct cpu_wait wait;

	if (!worker || worker->state != TASK_RUNNING ||
	    rule_disrupted(run, command->device, since_ns))
		return;
	/* One long wait for a CPU is its holder's. */
	wait = sched_last_wait(&run->trackers->sched, worker, worker->woken_ns);
	if (wait.holder.id && wait.since_ns + wait.length_ns > since_ns &&
	    wait.length_ns >= run->setting[DELAY_LONG])
		return;
	/* The worker logs each refusal, and frees what was refused. */
	if (rule_is_active(run, RULE_ERROR_RESPONSE, command->device))
		return;
	occurrence = rule_occurrence_of(command);
	occurrence.since_ns = since_ns;
	occurrence.weight = (double)length_ns;
	occurrence.side = SIDE_GUEST;
	occurrence.advice =
		"The worker may be freeing large buffers or waiting for a lock: see the "
		"guest's kernel log. If steal time is high, the host took its CPU.";
	occurrence_note(&occurrence, "handling_ns", length_ns);
	rule_report(run, &occurrence,
		    "The reply worker was busy for %s over one batch on virtio%d's %s queue, and "
		    "held up %s from %s",
		    text_duration(length_ns).s, command->device, gpu_queue_name(command->queue),
		    gpu_command_name(command->type).s, rule_name(&command->owner).s);
}

static void delay_replied(const struct rule_run *run, const struct gpu_step *step)
{
	if (step->paired && step->command.split.handling_ns >= run->setting[DELAY_LONG])
		check_batch(run, step->queue, &step->command, step->command.split.handling_ns);
}

/* Reports a queue that is silent because of the guest, without waiting for a reply to come. */
static void check_silence(const struct rule_run *run, const struct queue *queue)
{
	const struct command *oldest = pairing_oldest(&queue->pairing, true);
	uint64_t silent_ns = oldest ? silence_length_ns(run, queue, oldest) : 0;
	const struct sched *sched = &run->trackers->sched;
	struct cpu_wait wait;

	if (!oldest || silent_ns < run->setting[DELAY_LONG] ||
	    rule_is_active(run, RULE_HOST_STALL, oldest->device))
		return;
	if (silence_is_mid_batch(run, queue))
		check_batch(run, queue, oldest, silent_ns);
	wait.task = silence_starved_task(run, oldest, run->setting[DELAY_LONG]);
	if (!wait.task)
		return;
	wait = sched_open_wait(
		sched, wait.task,
		silence_trusted_ns(run, run->now_ns - sched_waiting_ns(sched, wait.task)));
	if (wait.holder.id && wait.length_ns >= run->setting[DELAY_LONG])
		report_long(run, &wait);
}

static void delay_tick(const struct rule_run *run)
{
	const struct device *device;

	for (unsigned int i = 0; (device = silence_device(run, i)); i++)
		for (int queue = 0; queue < GPU_QUEUES; queue++)
			check_silence(run, &device->queues[queue]);
}

static void delay_waited(const struct rule_run *run, const struct cpu_wait *wait)
{
	struct who waiter = task_who(wait->task);
	struct occurrence occurrence = holder_occurrence(&wait->holder);
	bool own = is_monitor(&wait->holder), repeated;
	const struct meter *worst;
	struct meter *held, *all;

	if (wait->length_ns <= run->setting[DELAY_FRAME] || !wait->holder.id ||
	    rule_disrupted(run, -1, wait->since_ns))
		return;
	/* Findings group by name, but the time is summed for each thread that has that name. */
	occurrence.subject.number[1] = (uint32_t)wait->holder.id;
	held = rule_meter(run, occurrence.subject);
	held->who = wait->holder;
	meter_add(held, WAITED_NS, wait->length_ns);
	/* The monitor's share is kept apart, so as neither to accuse nor to hide another task. */
	all = rule_meter(run, (struct subject){ .device = -1, .number = { 1, own } });
	meter_add(all, WAITS, 1);
	meter_add(all, WAITED_NS, wait->length_ns);
	repeated = all->sum[WAITS] >= run->setting[DELAY_WAITS];
	if (wait->length_ns >= run->setting[DELAY_LONG] && (own || !repeated))
		report_long(run, wait);
	if (!repeated)
		return;
	worst = own ? held : main_holder(run, held);
	occurrence = holder_occurrence(&worst->who);
	occurrence.subject.number[0] = occurrence.minor = own;
	occurrence.weight = (double)all->sum[WAITED_NS];
	occurrence_note(&occurrence, "waits", all->sum[WAITS]);
	occurrence_note(&occurrence, "waited_ns", all->sum[WAITED_NS]);
	occurrence_note(&occurrence, "held_by_task_ns", worst->sum[WAITED_NS]);
	rule_report(run, &occurrence,
		    "%s kept GPU work off the CPU: %" PRIu64
		    " waits of over %s within %d s, %s in all; most recently, %s waited %s",
		    rule_name(&worst->who).s, all->sum[WAITS],
		    text_duration(run->setting[DELAY_FRAME]).s, METER_SECONDS,
		    text_duration(all->sum[WAITED_NS]).s, rule_name(&waiter).s,
		    text_duration(wait->length_ns).s);
}

const struct rule rule_guest_delay = {
	.name = "guest-delay",
	.severity = SEVERITY_WARNING,
	.summary = "GPU work is kept off the CPU, or the reply worker is long over one batch.",
	.advice = "Lower that task's priority (renice, chrt), confine it to fewer CPUs (taskset), "
		  "or give the guest more of them.",
	.settings = { [DELAY_FRAME] = { "frame", SETTING_NS, RULE_FRAME_NS },
		      [DELAY_WAITS] = { "waits", SETTING_COUNT, 5 },
		      [DELAY_LONG] = { "long", SETTING_NS, STARVED_NS } },
	.nature = RULE_PATTERN,
	.needs = NEED_COMMANDS | NEED_SCHED,
	.tick = delay_tick,
	.replied = delay_replied,
	.waited = delay_waited,
};
