#include <inttypes.h>

#include "analyzer/rules/rules.h"
#include "analyzer/rules/silence.h"

/* The kernel lets a starved task in after 950 ms, so that is the longest wait that is common. */
#define LONG_WAIT_NS (900 * NS_PER_MS)

enum {
	DELAY_FRAME,
	DELAY_WAITS,
	DELAY_LONG
};
enum {
	WAITS,
	WAITED_NS
};

/* The meter of the name that kept GPU work waiting longest. */
static const struct meter *main_holder(const struct rule_run *run, const struct meter *best)
{
	for (struct meter *meter = run->rules->meters; meter; meter = meter->hh.next) {
		if (meter->key.rule != run->id || !meter->who.id)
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
	struct sighting sighting = { .subject = rule_subject(-1, &wait->holder),
				     .since_ns = excess(run->now_ns, wait->length_ns),
				     .weight = (double)wait->length_ns,
				     .side = SIDE_GUEST,
				     .task = wait->holder };

	sighting_note(&sighting, "waits", 1);
	sighting_note(&sighting, "waited_ns", wait->length_ns);
	rule_report(run, &sighting, "%s kept GPU work off the CPU: %s waited for %s",
		    rule_name(&wait->holder).s, rule_name(&waiter).s,
		    text_duration(wait->length_ns).s);
}

/* A wait that keeps host-stall quiet is this rule's to report, and it may never end. */
static void check_starved(const struct rule_run *run, const struct queue *queue)
{
	const struct command *oldest = pairing_oldest(&queue->pairing, true);
	const struct sched *sched = &run->trackers->sched;
	struct cpu_wait wait;

	if (!oldest || silence_length_ns(run, queue, oldest) < run->setting[DELAY_LONG] ||
	    rule_is_active(run, RULE_HOST_STALL, oldest->device))
		return;
	wait.task = silence_starved_task(run, oldest, run->setting[DELAY_LONG]);
	if (!wait.task)
		return;
	wait.length_ns = silence_trusted_ns(run, run->now_ns - sched_waiting_ns(sched, wait.task));
	wait.holder = sched_holder(sched, wait.task, wait.length_ns / 2);
	if (wait.holder.id && wait.length_ns >= run->setting[DELAY_LONG])
		report_long(run, &wait);
}

static void delay_tick(const struct rule_run *run)
{
	const struct device *device;

	for (unsigned int i = 0; (device = silence_device(run, i)); i++)
		for (int queue = 0; queue < GPU_QUEUES; queue++)
			check_starved(run, &device->queues[queue]);
}

static void delay_waited(const struct rule_run *run, const struct cpu_wait *wait)
{
	struct who waiter = task_who(wait->task);
	struct sighting sighting = { .side = SIDE_GUEST };
	const struct meter *worst;
	struct meter *held, *all;

	if (wait->length_ns <= run->setting[DELAY_FRAME] || !wait->holder.id ||
	    rule_excused(run, -1, wait->task->long_wait.from_ns))
		return;
	held = rule_meter(run, rule_subject(-1, &wait->holder));
	held->who = wait->holder;
	meter_add(held, WAITED_NS, wait->length_ns);
	all = rule_meter(run, (struct subject){ .device = -1, .number = { 1 } });
	meter_add(all, WAITS, 1);
	meter_add(all, WAITED_NS, wait->length_ns);
	if (all->sum[WAITS] < run->setting[DELAY_WAITS]) {
		if (wait->length_ns >= run->setting[DELAY_LONG])
			report_long(run, wait);
		return;
	}
	worst = main_holder(run, held);
	sighting.subject = worst->key.subject;
	sighting.task = worst->who;
	sighting.weight = (double)all->sum[WAITED_NS];
	sighting_note(&sighting, "waits", all->sum[WAITS]);
	sighting_note(&sighting, "waited_ns", all->sum[WAITED_NS]);
	sighting_note(&sighting, "held_by_task_ns", worst->sum[WAITED_NS]);
	rule_report(run, &sighting,
		    "%s kept GPU work off the CPU: %" PRIu64
		    " waits of over %s within %d s, %s in all; the last was %s, by %s",
		    rule_name(&worst->who).s, all->sum[WAITS],
		    text_duration(run->setting[DELAY_FRAME]).s, METER_SECONDS,
		    text_duration(all->sum[WAITED_NS]).s, text_duration(wait->length_ns).s,
		    rule_name(&waiter).s);
}

const struct rule rule_guest_delay = {
	.name = "guest-delay",
	.severity = SEVERITY_WARNING,
	.summary = "A submitter or the reply worker is kept off the CPU by another task.",
	.advice = "Lower that task's priority (renice, chrt), confine it to fewer CPUs (taskset), "
		  "or give the guest more of them.",
	.settings = { [DELAY_FRAME] = { "frame", UNIT_NS, RULE_FRAME_NS },
		      [DELAY_WAITS] = { "waits", UNIT_COUNT, 5 },
		      [DELAY_LONG] = { "long", UNIT_NS, LONG_WAIT_NS } },
	.nature = RULE_PATTERN,
	.needs_sched = true,
	.tick = delay_tick,
	.waited = delay_waited,
};
