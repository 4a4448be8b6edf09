#include <inttypes.h>

#include "analyzer/rules/hangs/silence.h"
#include "analyzer/rules/rules.h"

/* The kernel lets a starved task in after 950 ms, so that is the longest wait that is common. */
#define STARVED_NS (900 * NS_PER_MS)

enum {
	DELAY_FRAME,
	DELAY_WAITS,
	DELAY_LONG
};
enum {
	WAITS,
	WAITED_NS
};
enum {
	FIRST_WAIT_NS,
	LAST_WAIT_END_NS
};

static struct occurrence holder_occurrence(const struct rule_run *run, const struct who *holder)
{
	struct occurrence occurrence = { .subject = rule_subject(-1, holder),
					 .side = SIDE_GUEST,
					 .task = *holder };

	if (tasks_is_monitor(&run->trackers->tasks, holder->id)) {
		occurrence.subject = (struct subject){ .device = -1, .name = "vgpumon" };
		occurrence.side = SIDE_UNKNOWN;
		occurrence.advice = MONITOR_ADVICE;
	}
	return occurrence;
}

/* If a display went on meanwhile, the task that waited had no part in its frames. */
static bool frames_flowed(const struct rule_run *run, const struct cpu_wait *wait)
{
	const struct frame_stream *display = run->hitches->streams.list;

	return display && stream_is_display(display) && !task_is_worker(wait->task) &&
	       stream_frame(display, 0)->time_ns > wait->since_ns + wait->length_ns / 2;
}

static void report_long(const struct rule_run *run, const struct cpu_wait *wait)
{
	struct who waiter = task_who(wait->task);
	struct occurrence occurrence = holder_occurrence(run, &wait->holder);

	occurrence.since_ns = wait->since_ns;
	occurrence.weight = (double)wait->length_ns;
	occurrence.minor = frames_flowed(run, wait);
	occurrence_note(&occurrence, "waits", 1);
	occurrence_note(&occurrence, "waited_ns", wait->length_ns);
	rule_report(run, &occurrence,
		    "%s kept GPU work off the CPU for %s\nThe task that waited was %s.",
		    who_name(&wait->holder).s, text_duration(wait->length_ns).s,
		    who_name(&waiter).s);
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
	wait = sched_longest_wait(&run->trackers->sched, worker, worker->woken_ns);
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
		    gpu_command_name(command->type).s, who_name(&command->owner).s);
}

static void delay_replied(const struct rule_run *run, const struct gpu_update *update)
{
	if (update->paired && update->command.split.handling_ns >= run->setting[DELAY_LONG])
		check_batch(run, update->queue, &update->command,
			    update->command.split.handling_ns);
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

/* Taking turns with the other tasks that make the frames, or with itself, delays no program. */
static bool holder_is_exempt(const struct rule_run *run, const struct cpu_wait *wait)
{
	const struct tasks *tasks = &run->trackers->tasks;
	const struct task *holder = tasks_find(tasks, wait->holder.id), *leader;

	if (!holder || task_is_worker(holder) ||
	    task_process_id(holder) == task_process_id(wait->task))
		return true;
	leader = tasks_find(tasks, task_process_id(holder));
	return sched_does_gpu_work(holder, wait->since_ns) ||
	       (leader && sched_does_gpu_work(leader, wait->since_ns));
}

static uint64_t add_held_ns(const struct rule_run *run, const struct who *thread,
			    uint64_t length_ns)
{
	struct subject subject = holder_occurrence(run, thread).subject;
	struct meter *meter;

	subject.number[1] = (uint32_t)thread->id;
	meter = rule_meter(run, subject);
	meter_add(meter, WAITED_NS, length_ns);
	return meter->sum[WAITED_NS];
}

/*
 * Tasks with one name count together, and the one that took the most time is named. Returns their
 * meter, and that task's time in @held_ns.
 */
static const struct meter *count_wait(const struct rule_run *run, const struct cpu_wait *wait,
				      uint64_t *held_ns)
{
	struct subject subject = holder_occurrence(run, &wait->holder).subject;
	struct who before = rule_meter(run, subject)->who;
	uint64_t own_ns = add_held_ns(run, &wait->holder, wait->length_ns);
	struct meter *named;

	*held_ns = MAX(own_ns, before.id ? add_held_ns(run, &before, 0) : 0);
	named = rule_meter(run, subject);
	if (own_ns == *held_ns)
		named->who = wait->holder;
	if (!named->sum[WAITED_NS])
		named->state[FIRST_WAIT_NS] = wait->since_ns;
	/* Several tasks that wait at the same time have been delayed once. */
	meter_add(named, WAITS, wait->since_ns >= named->state[LAST_WAIT_END_NS]);
	meter_add(named, WAITED_NS, wait->length_ns);
	named->state[LAST_WAIT_END_NS] = wait->since_ns + wait->length_ns;
	return named;
}

/* Counts the wait under the hitches that its holder has caused, if there are any. */
static bool fold_into_hitch(const struct rule_run *run, const struct who *holder)
{
	for (struct finding *at = run->rules->findings; at; at = at->hh.next) {
		if (at->key.rule == RULE_HITCH && at->active &&
		    at->key.subject.number[0] == CAUSE_CPU_WAIT &&
		    !strcmp(at->latest.occurrence.task.name, holder->name))
			return ++at->folded;
	}
	return false;
}

static void delay_waited(const struct rule_run *run, const struct cpu_wait *wait)
{
	bool own = tasks_is_monitor(&run->trackers->tasks, wait->holder.id);
	bool is_long = wait->length_ns >= run->setting[DELAY_LONG];
	struct occurrence occurrence;
	const struct meter *named;
	uint64_t all_ns, held_ns;
	struct meter *all;

	if (wait->length_ns <= run->setting[DELAY_FRAME] || rule_disrupted(run, -1, wait->since_ns))
		return;
	/* The monitor's share is kept apart, so as neither to accuse nor to hide another task. */
	all = rule_meter(run, (struct subject){ .device = -1, .number = { 1, own } });
	meter_add(all, WAITED_NS, wait->length_ns);
	all_ns = all->sum[WAITED_NS];
	if (!wait->holder.id || (!is_long && holder_is_exempt(run, wait)) ||
	    fold_into_hitch(run, &wait->holder))
		return;
	named = count_wait(run, wait, &held_ns);
	if (named->sum[WAITS] < run->setting[DELAY_WAITS] || named->sum[WAITED_NS] <= all_ns / 2 ||
	    (own && is_long)) {
		if (is_long)
			report_long(run, wait);
		return;
	}
	occurrence = holder_occurrence(run, &named->who);
	occurrence.subject.number[0] = own;
	occurrence.since_ns = named->state[FIRST_WAIT_NS];
	occurrence.minor =
		own || !(is_long || rule_frames_suffered(run, CAUSE_CPU_WAIT, occurrence.since_ns));
	occurrence.weight = (double)named->sum[WAITED_NS];
	occurrence_note(&occurrence, "waits", named->sum[WAITS]);
	occurrence_note(&occurrence, "waited_ns", named->sum[WAITED_NS]);
	occurrence_note(&occurrence, "held_by_task_ns", held_ns);
	rule_report(run, &occurrence,
		    "%s kept GPU work off the CPU %" PRIu64 " times within %s\n"
		    "Each wait was over %s, and the tasks that it delayed waited %s in all.",
		    who_name(&named->who).s, named->sum[WAITS], rule_meter_span(run).s,
		    text_duration(run->setting[DELAY_FRAME]).s,
		    text_duration(named->sum[WAITED_NS]).s);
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
