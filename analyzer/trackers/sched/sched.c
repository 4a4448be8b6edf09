#include "analyzer/trackers/sched/sched.h"

#include <stdlib.h>

#include "analyzer/trackers/sched/reclaim.h"
#include "shared/memory.h"

/* The stopper thread is brief, unless its CPU has gone offline. */
#define OFFLINE_NS (100 * NS_PER_MS)
#define FIRST_NORMAL_PRIO 100

const struct rolling_shape cpu_shape = { sizeof(struct cpu_figures), 0 };

void sched_init(struct sched *sched, struct tasks *tasks, const struct timeline *timeline)
{
	*sched = (struct sched){ .tasks = tasks, .timeline = timeline };
	spans_init(&sched->spans);
}

void sched_exit(struct sched *sched)
{
	for (unsigned int i = 0; i < sched->cpu_count; i++)
		rolling_clear(&sched->cpus[i].figures, &cpu_shape);
	free(sched->cpus);
	spans_exit(&sched->spans);
}

static void add_cpus(struct sched *sched, unsigned int count)
{
	sched->cpus = memory_resize(sched->cpus, count, sizeof(struct cpu));
	memset(sched->cpus + sched->cpu_count, 0, (count - sched->cpu_count) * sizeof(struct cpu));
	sched->cpu_count = count;
}

static inline struct cpu *cpu_get(struct sched *sched, unsigned int number)
{
	if (unlikely(number >= sched->cpu_count))
		add_cpus(sched, number + 1);
	sched->cpus[number].seen = true;
	return &sched->cpus[number];
}

static bool is_offline(const struct sched *sched, const struct cpu *cpu)
{
	return unlikely(cpu->stopping) && sched->timeline->now_ns - cpu->since_ns > OFFLINE_NS;
}

/*
 * Adds the open slice, up to @until_ns, to the CPU's @figures. Returns how much of that its task
 * has run.
 */
static inline uint64_t charge(const struct sched *sched, struct cpu *cpu,
			      struct cpu_figures *figures, uint64_t until_ns)
{
	uint64_t length_ns = until_ns - cpu->charged_ns;

	cpu->charged_ns = until_ns;
	figures->observed_ns += length_ns;
	if (!cpu->tid || is_offline(sched, cpu))
		return 0;
	figures->busy_ns += length_ns;
	return length_ns;
}

/* A task that has since turned up on another CPU left this one unseen. */
static struct task *running_on(const struct sched *sched, const struct cpu *cpu)
{
	struct task *task = cpu->known && cpu->tid ? tasks_find(sched->tasks, cpu->tid) : NULL;

	return task && task->state == TASK_RUNNING && task->cpu == cpu - sched->cpus ? task : NULL;
}

/*
 * Charges the part of the open slice that fell in earlier slots. This waits for the CPU's next
 * event, since a trace may have thousands of CPUs and as many slots.
 */
static void charge_past_slots_to(struct sched *sched, struct cpu *cpu, struct task *task)
{
	const struct timeline *timeline = sched->timeline;

	if (!timeline_is_counting(timeline))
		return;
	cpu->charged_ns = MAX(cpu->charged_ns, timeline->from_ns);
	while (cpu->charged_ns < timeline->from_ns + timeline->slot * timeline->slot_ns) {
		uint64_t slot = (cpu->charged_ns - timeline->from_ns) / timeline->slot_ns;
		/* All that lies before the window can go in one slot. */
		uint64_t next = MAX(slot + 1, excess(timeline->slot + 1, ROLLING_SLOTS));
		uint64_t run_ns = charge(sched, cpu, rolling_at(&cpu->figures, &cpu_shape, slot),
					 timeline->from_ns + next * timeline->slot_ns);

		if (task)
			usage_add(&task->usage, slot, USAGE_RUN, run_ns);
	}
}

static void charge_past_slots(struct sched *sched, struct cpu *cpu)
{
	if (cpu->known)
		charge_past_slots_to(sched, cpu, running_on(sched, cpu));
}

static void forget_running(struct sched *sched, struct cpu *cpu)
{
	charge_past_slots(sched, cpu);
	cpu->known = false;
}

static void leave(struct sched *sched, struct task *task, const struct event *event)
{
	const struct event_switch *sw = &event->sw;
	uint64_t now_ns = event->time_ns;
	uint8_t end_state = (uint8_t)sw->prev_state;

	memcpy(task->name, sw->prev_name, TASK_NAME_SIZE);
	task->prio = (int16_t)sw->prev_prio;
	task->end_state = end_state;
	/* If it was not seen to arrive, nothing is known of it until now. */
	if (unlikely(task->state != TASK_RUNNING))
		task->span = (struct span){ .woken_ns = now_ns, .arrived_ns = now_ns };
	if (unlikely(task->memory_depth))
		reclaim_leave(task, now_ns);
	task->since_ns = task->left_ns = now_ns;
	if (end_state <= END_PREEMPTED) {
		task->state = TASK_WAITING;
		task->woken_early = false;
		return;
	}
	/* Its switch-in was missed, so the wake-up that was seen came while it was running. */
	task->woken_early |= task->state == TASK_WAITING;
	task->state = TASK_ASLEEP;
	task->slept_ns = task->woken_ns = now_ns;
	task->waited_since_woken_ns = 0;
	task->waker_kind = WAKER_UNSEEN;
	if (end_state != END_BLOCKED)
		task->reply = 0;
	if (unlikely(end_state == END_DEAD))
		tasks_mark_exited(sched->tasks, task);
}

/* Before a switch that is the CPU's first in this slot, or its first since it was not known. */
static void catch_up(struct sched *sched, struct cpu *cpu, const struct event *event)
{
	if (!rolling_is_open(&cpu->figures, sched->timeline->slot))
		charge_past_slots(sched, cpu);
	if (!sched->first_switch_ns)
		sched->first_switch_ns = event->time_ns;
	sched->traced = true;
	if (!cpu->known && !cpu->since_ns &&
	    timeline_whole_since(sched->timeline, sched->first_switch_ns)) {
		/* At a CPU's first switch, what leaves it has been there all along. */
		cpu->tid = event->sw.prev_tid;
		cpu->charged_ns = MAX(cpu->charged_ns, sched->first_switch_ns);
		charge_past_slots_to(sched, cpu, NULL);
		charge(sched, cpu, rolling_at(&cpu->figures, &cpu_shape, sched->timeline->slot),
		       event->time_ns);
	}
}

static void end_slice(struct sched *sched, struct cpu *cpu, const struct event *event,
		      uint64_t slot)
{
	struct cpu_figures *figures = rolling_at(&cpu->figures, &cpu_shape, slot);
	int32_t tid = event->sw.prev_tid;
	struct task *task = tid ? tasks_get(sched->tasks, tid) : NULL;
	bool fits = cpu->known && cpu->tid == tid && (!task || task->cpu == event->cpu);
	uint64_t length_ns = event->time_ns - cpu->since_ns, run_ns = 0;
	uint8_t end_state = (uint8_t)event->sw.prev_state;

	figures->switches++;
	if (unlikely(!fits)) {
		sched->tasks->anomalies->switches_mismatched += cpu->known;
		cpu->slices.count = 0;
	} else {
		run_ns = charge(sched, cpu, figures, event->time_ns);
	}
	if (!task)
		return;
	if (unlikely(!fits)) {
		usage_add(&task->usage, slot, USAGE_END, end_state);
	} else if (unlikely(run_ns != length_ns)) {
		usage_add(&task->usage, slot, USAGE_RUN, run_ns);
		usage_add(&task->usage, slot, USAGE_SLICE, length_ns);
		usage_add(&task->usage, slot, USAGE_END, end_state);
	} else {
		usage_add(&task->usage, slot, USAGE_STAY + end_state, length_ns);
	}
	leave(sched, task, event);
}

static bool arrive(struct sched *sched, const struct event *event, uint64_t slot,
		   struct cpu_wait *wait)
{
	struct task *task = tasks_get(sched->tasks, event->sw.next_tid);
	bool waited = (task->state == TASK_WAITING ||
		       (task->state == TASK_ASLEEP && task->woken_early)) &&
		      timeline_whole_since(sched->timeline, task->since_ns);
	uint64_t now_ns = event->time_ns, wait_ns = waited ? now_ns - task->since_ns : 0;
	struct span span;

	memcpy(task->name, event->sw.next_name, TASK_NAME_SIZE);
	if (unlikely(task->state == TASK_RUNNING)) {
		/* It was not seen to leave, so nothing is known of it since it last arrived. */
		task->left_ns = task->since_ns;
		task->end_state = END_SLEEPING;
		task->waker_kind = WAKER_UNSEEN;
	}
	if (waited) {
		usage_add(&task->usage, slot, USAGE_WAIT, wait_ns);
		task->waited_since_woken_ns += wait_ns;
		task->wait_end_ns = now_ns;
	}
	span = task_next_span(task, now_ns - wait_ns, now_ns);
	if (unlikely(wait_ns >= LONG_WAIT_NS))
		span.holder = sched_find_holder(sched, task, event->cpu, span.woken_ns);
	spans_add(&sched->spans, &task->span, &span);
	task->prio = (int16_t)event->sw.next_prio;
	task->state = TASK_RUNNING;
	task->since_ns = now_ns;
	task->cpu = event->cpu;
	task->woken_early = false;
	if (wait_ns < LONG_WAIT_NS || !sched_does_gpu_work(task, span.woken_ns))
		return false;
	*wait = sched_span_wait(sched, task, &task->span);
	return true;
}

bool sched_switch(struct sched *sched, const struct event *event, struct cpu_wait *wait)
{
	const struct event_switch *sw = &event->sw;
	struct cpu *cpu = cpu_get(sched, event->cpu);
	uint64_t slot = sched->timeline->slot;

	if (unlikely(!cpu->known || !rolling_is_open(&cpu->figures, slot)))
		catch_up(sched, cpu, event);
	end_slice(sched, cpu, event, slot);
	cpu->known = event->time_ns >= sched->blind_until_ns;
	cpu->stopping = unlikely(sw->next_prio <= 0) && name_is_stopper(sw->next_name);
	cpu->tid = sw->next_tid;
	cpu->since_ns = cpu->charged_ns = event->time_ns;
	slices_add(&cpu->slices, event->time_ns, sw->next_tid, sw->next_name);
	return sw->next_tid && arrive(sched, event, slot, wait);
}

/* The disk completions that @event's CPU has handled since its last switch, or NULL. */
static const struct disk_burst *recent_disk(const struct sched *sched, const struct event *event)
{
	const struct cpu *cpu = event->cpu < sched->cpu_count ? &sched->cpus[event->cpu] : NULL;

	return cpu && cpu->disk.until_ns > cpu->since_ns ? &cpu->disk : NULL;
}

const struct task *sched_waking(struct sched *sched, const struct event *event)
{
	struct task *task;

	if (!event->task.tid)
		return NULL;
	task = tasks_get(sched->tasks, event->task.tid);
	if (unlikely(!task->name[0]))
		memcpy(task->name, event->task.name, TASK_NAME_SIZE);
	/* A state from before a loss may have changed unseen. */
	if (task->state != TASK_UNSEEN && timeline_whole_since(sched->timeline, task->since_ns)) {
		/*
		 * The wake-up can overtake the sleeper's own switch. Whether it did, or the task
		 * never slept, shows only when the task next arrives with no other wake-up.
		 */
		task->woken_early = task->state == TASK_RUNNING;
		if (task->state == TASK_RUNNING || task->state == TASK_WAITING)
			return task;
	} else {
		task->end_state = END_SLEEPING;
	}
	task->state = TASK_WAITING;
	task->since_ns = task->woken_ns = sched->last_woken_ns = event->time_ns;
	task->waited_since_woken_ns = 0;
	task->waker_kind =
		(uint8_t)waker_find(sched->tasks, event, task, recent_disk(sched, event));
	if (unlikely(!task->prio) && !event->tid && task->cpu == event->cpu)
		sched->urgent_tid = task->tid;
	return task;
}

/* Each pass follows a pointer that the last has fetched, and its misses overlap one another. */
void sched_prefetch(const struct sched *sched, const struct event *events, size_t count)
{
	const struct task *woken[SCHED_PREFETCH_MAX];
	size_t found = 0;

	for (const struct event *event = events; event < events + count; event++) {
		const struct task *task = event->kind == EVENT_WAKING ?
						  *tasks_chain(sched->tasks, event->task.tid) :
						  NULL;

		if (task)
			woken[found++] = task;
	}
	for (size_t i = 0; i < found; i++)
		__builtin_prefetch(woken[i]);
	for (size_t i = 0; i < found; i++)
		for (size_t at = CACHE_LINE; at < sizeof(struct task); at += CACHE_LINE)
			__builtin_prefetch((const char *)woken[i] + at);
	for (size_t i = 0; i < found; i++)
		usage_prefetch(&woken[i]->usage);
}

void sched_note(struct sched *sched, const struct event *event)
{
	struct cpu_figures *figures;
	struct cpu *cpu;

	switch (event->kind) {
	case EVENT_LOSS:
		if (event->cpu < sched->cpu_count)
			forget_running(sched, &sched->cpus[event->cpu]);
		break;
	case EVENT_GAP:
		sched->blind_until_ns = MAX(sched->blind_until_ns, event->span.until_ns);
		for (unsigned int i = 0; i < sched->cpu_count; i++)
			forget_running(sched, &sched->cpus[i]);
		break;
	case EVENT_IRQ:
	case EVENT_DISK_DONE:
		if (event->cpu < sched->cpu_count)
			waker_note_disk(&sched->cpus[event->cpu].disk, event);
		break;
	case EVENT_START:
		sched->traced |= event->start.sched;
		break;
	case EVENT_STEAL:
		if (event->steal.cpu >= CPUS_MAX)
			break;
		cpu = cpu_get(sched, event->steal.cpu);
		cpu->has_steal = true;
		/* Once this slot is open, no earlier one can be charged. */
		charge_past_slots(sched, cpu);
		if (!cpu->known)
			cpu->charged_ns = event->time_ns;
		figures = rolling_at(&cpu->figures, &cpu_shape, sched->timeline->slot);
		figures->steal_ns += event->steal.steal_ns;
		break;
	default:
		break;
	}
}

struct cpu_figures sched_cpu_open(const struct sched *sched, const struct cpu *cpu,
				  uint64_t since_ns)
{
	uint64_t open_ns =
		cpu->known ? excess(sched->timeline->now_ns, MAX(cpu->charged_ns, since_ns)) : 0;

	return (struct cpu_figures){ .observed_ns = open_ns,
				     .busy_ns = cpu->tid && !is_offline(sched, cpu) ? open_ns : 0 };
}

uint64_t sched_task_open_ns(const struct sched *sched, const struct task *task, uint64_t since_ns)
{
	if (task->state != TASK_RUNNING || sched->cpus[task->cpu].tid != task->tid)
		return 0;
	return sched_cpu_open(sched, &sched->cpus[task->cpu], since_ns).busy_ns;
}

bool sched_all_real_time(const struct sched *sched)
{
	for (unsigned int i = 0; i < sched->cpu_count; i++) {
		const struct task *task = running_on(sched, &sched->cpus[i]);

		if (sched->cpus[i].seen && (!task || task->prio >= FIRST_NORMAL_PRIO))
			return false;
	}
	return sched->cpu_count;
}
