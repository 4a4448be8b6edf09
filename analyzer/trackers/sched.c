#include "analyzer/trackers/sched.h"

#include <stdlib.h>
#include <utlist.h>

#include "shared/memory.h"

/* Shorter waits cannot spoil a frame, and there are too many to ask who caused each. */
#define NOTABLE_WAIT_NS NS_PER_MS
/* Kernel workers serve everyone, so a task counts as doing GPU work only this long. */
#define GPU_RECENT_NS (2 * NS_PER_S)
#define FIRST_NORMAL_PRIO 100
#define CACHE_LINE 64

const struct rolling_shape cpu_shape = { sizeof(struct cpu_figures), 0 };

void sched_init(struct sched *sched, struct tasks *tasks, const struct timeline *timeline)
{
	*sched = (struct sched){ .tasks = tasks, .timeline = timeline };
}

void sched_exit(struct sched *sched)
{
	for (unsigned int i = 0; i < sched->cpu_count; i++)
		rolling_clear(&sched->cpus[i].figures, &cpu_shape);
	free(sched->cpus);
}

static struct cpu *cpu_get(struct sched *sched, unsigned int number)
{
	if (unlikely(number >= sched->cpu_count)) {
		sched->cpus = memory_resize(sched->cpus, number + 1, sizeof(struct cpu));
		memset(sched->cpus + sched->cpu_count, 0,
		       (number + 1 - sched->cpu_count) * sizeof(struct cpu));
		sched->cpu_count = number + 1;
	}
	sched->cpus[number].seen = true;
	return &sched->cpus[number];
}

static struct task_figures *figures_of(const struct sched *sched, struct task *task)
{
	return rolling_at(&task->figures, &task_shape, sched->timeline->slot);
}

static inline void charge(struct sched *sched, struct cpu *cpu, struct task *task)
{
	struct cpu_figures *figures = rolling_at(&cpu->figures, &cpu_shape, sched->timeline->slot);
	uint64_t length_ns = sched->timeline->now_ns - cpu->charged_ns;

	cpu->charged_ns += length_ns;
	figures->observed_ns += length_ns;
	if (cpu->tid)
		figures->busy_ns += length_ns;
	if (task)
		figures_of(sched, task)->run_ns += length_ns;
}

/* A task that has since turned up on another CPU left this one unseen. */
static struct task *running_on(const struct sched *sched, const struct cpu *cpu)
{
	struct task *task = cpu->known && cpu->tid ? tasks_find(sched->tasks, cpu->tid) : NULL;

	return task && task->cpu == cpu - sched->cpus ? task : NULL;
}

void sched_settle(struct sched *sched)
{
	for (unsigned int i = 0; i < sched->cpu_count; i++) {
		struct cpu *cpu = &sched->cpus[i];

		if (cpu->known)
			charge(sched, cpu, running_on(sched, cpu));
	}
}

static void leave(struct sched *sched, struct task *task, const struct event_switch *sw)
{
	uint64_t now_ns = sched->timeline->now_ns;

	memcpy(task->name, sw->prev_name, TASK_NAME_SIZE);
	task->prio = (int16_t)sw->prev_prio;
	task->end_state = (uint8_t)sw->prev_state;
	task->since_ns = now_ns;
	figures_of(sched, task)->ended[sw->prev_state]++;
	if (sw->prev_state <= END_PREEMPTED) {
		task->state = TASK_WAITING;
		task->woken_early = false;
		return;
	}
	/* It was not seen to arrive, so a wake-up since then found it still running. */
	task->woken_early |= task->state == TASK_WAITING;
	task->state = TASK_ASLEEP;
	task->slept_ns = task->woken_ns = now_ns;
	task->waited_since_woken_ns = 0;
	if (unlikely(sw->prev_state == END_DEAD))
		tasks_mark_exited(sched->tasks, task);
}

static void end_slice(struct sched *sched, struct cpu *cpu, const struct event *event)
{
	const struct event_switch *sw = &event->sw;
	struct task *task = sw->prev_tid ? tasks_get(sched->tasks, sw->prev_tid) : NULL;
	uint64_t length_ns = sched->timeline->now_ns - cpu->since_ns;

	if (unlikely(cpu->known &&
		     (cpu->tid != sw->prev_tid || (task && task->cpu != event->cpu)))) {
		sched->tasks->anomalies->switches_mismatched++;
		cpu->known = false;
	}
	if (cpu->known) {
		uint64_t at = cpu->slices++ % SCHED_RECENT_SLICES;

		cpu->recent[at].tid = sw->prev_tid;
		cpu->recent[at].length_us = (uint32_t)MIN(length_ns / NS_PER_US, UINT32_MAX);
		charge(sched, cpu, task);
		if (task)
			histogram_add(&figures_of(sched, task)->slice_ns, length_ns);
	} else {
		cpu->slices = 0;
	}
	if (task)
		leave(sched, task, sw);
}

/* Who had @cpu longest in the last @length_ns, as far back as is remembered. */
static struct who find_holder(const struct sched *sched, const struct cpu *cpu, uint64_t length_ns)
{
	struct {
		int32_t tid;
		uint64_t held_us;
	} holders[SCHED_RECENT_SLICES], *best = NULL;
	uint64_t left_us = length_ns / NS_PER_US, idle_us = 0, busy_us = 0;
	const struct task *task;
	size_t count = 0;

	for (uint64_t back = 1; left_us && back <= MIN(cpu->slices, SCHED_RECENT_SLICES); back++) {
		uint64_t at = (cpu->slices - back) % SCHED_RECENT_SLICES;
		uint64_t held_us = MIN(cpu->recent[at].length_us, left_us);
		int32_t tid = cpu->recent[at].tid;
		size_t i = 0;

		left_us -= held_us;
		*(tid ? &busy_us : &idle_us) += held_us;
		if (!tid)
			continue;
		while (i < count && holders[i].tid != tid)
			i++;
		if (i == count) {
			holders[count].tid = tid;
			holders[count++].held_us = 0;
		}
		holders[i].held_us += held_us;
		if (!best || holders[i].held_us > best->held_us)
			best = &holders[i];
	}
	task = best && busy_us > idle_us ? tasks_find(sched->tasks, best->tid) : NULL;
	return task ? task_who(task) : (struct who){ 0 };
}

static bool look_at_wait(struct sched *sched, const struct cpu *cpu, struct task *task,
			 struct cpu_wait *wait)
{
	bool does_gpu_work = task->gpu_ns && task->since_ns < task->gpu_ns + GPU_RECENT_NS;

	/* Any worker may be about to handle its first reply. */
	if (!does_gpu_work && !task_is_worker(task))
		return false;
	wait->task = task;
	wait->length_ns = sched->timeline->now_ns - task->since_ns;
	wait->holder = task->long_wait.holder = find_holder(sched, cpu, wait->length_ns);
	task->long_wait.from_ns = task->since_ns;
	task->long_wait.until_ns = sched->timeline->now_ns;
	task->long_wait.preempted = task->end_state <= END_PREEMPTED;
	task->long_wait.claimed = does_gpu_work;
	return does_gpu_work;
}

bool sched_claim_wait(struct sched *sched, int32_t tid, struct cpu_wait *wait)
{
	struct task *task = tasks_find(sched->tasks, tid);

	if (!task || task->long_wait.claimed || !task->long_wait.until_ns ||
	    task->long_wait.from_ns < task->woken_ns)
		return false;
	task->long_wait.claimed = true;
	*wait = (struct cpu_wait){ task, task->long_wait.until_ns - task->long_wait.from_ns,
				   task->long_wait.holder };
	return true;
}

static bool arrive(struct sched *sched, const struct cpu *cpu, const struct event *event,
		   struct cpu_wait *wait)
{
	struct task *task = tasks_get(sched->tasks, event->sw.next_tid);
	bool waited =
		task->state == TASK_WAITING || (task->state == TASK_ASLEEP && task->woken_early);
	bool notable = false;

	memcpy(task->name, event->sw.next_name, TASK_NAME_SIZE);
	if (waited && timeline_whole_since(sched->timeline, task->since_ns)) {
		struct task_figures *figures = figures_of(sched, task);
		uint64_t length_ns = event->time_ns - task->since_ns;

		histogram_add(&figures->wait_ns, length_ns);
		figures->waited_ns += length_ns;
		task->waited_since_woken_ns += length_ns;
		task->wait_end_ns = event->time_ns;
		if (unlikely(length_ns >= NOTABLE_WAIT_NS))
			notable = look_at_wait(sched, cpu, task, wait);
	}
	task->prio = (int16_t)event->sw.next_prio;
	task->state = TASK_RUNNING;
	task->since_ns = event->time_ns;
	task->cpu = event->cpu;
	task->woken_early = false;
	return notable;
}

bool sched_switch(struct sched *sched, const struct event *event, struct cpu_wait *wait)
{
	struct cpu *cpu = cpu_get(sched, event->cpu);
	struct cpu_figures *figures = rolling_at(&cpu->figures, &cpu_shape, sched->timeline->slot);

	sched->traced = true;
	figures->switches++;
	end_slice(sched, cpu, event);
	cpu->known = event->time_ns >= sched->blind_until_ns;
	cpu->tid = event->sw.next_tid;
	cpu->since_ns = cpu->charged_ns = event->time_ns;
	return event->sw.next_tid && arrive(sched, cpu, event, wait);
}

void sched_waking(struct sched *sched, const struct event *event)
{
	struct task *task;

	if (!event->task.tid)
		return;
	task = tasks_get(sched->tasks, event->task.tid);
	if (unlikely(!task->name[0]))
		memcpy(task->name, event->task.name, TASK_NAME_SIZE);
	/* A state from before a loss may have changed unseen. */
	if (timeline_whole_since(sched->timeline, task->since_ns)) {
		/*
		 * The wake-up can overtake the sleeper's own switch. Whether it did, or the task
		 * never slept, shows only when the task next arrives with no other wake-up.
		 */
		task->woken_early = task->state == TASK_RUNNING;
		if (task->state == TASK_RUNNING || task->state == TASK_WAITING)
			return;
	}
	task->state = TASK_WAITING;
	task->since_ns = task->woken_ns = event->time_ns;
	task->waited_since_woken_ns = 0;
}

static int32_t tid_ahead(const struct event *events, size_t count, size_t ahead)
{
	if (ahead < count && events[ahead].kind == EVENT_WAKING)
		return events[ahead].task.tid;
	return 0;
}

/* Each step follows a pointer that the step before it has fetched by then. */
void sched_prefetch(const struct sched *sched, const struct event *events, size_t count)
{
	const struct task *task = *tasks_chain(sched->tasks, tid_ahead(events, count, 16));
	const struct rolling_slot *slot;

	__builtin_prefetch(tasks_chain(sched->tasks, tid_ahead(events, count, 24)));
	if (task) {
		__builtin_prefetch(task);
		__builtin_prefetch(&task->figures);
		__builtin_prefetch(&task->exited);
	}
	task = *tasks_chain(sched->tasks, tid_ahead(events, count, 8));
	slot = task ? task->figures.newest : NULL;
	for (size_t at = 0; slot && at < sizeof(*slot) + sizeof(struct task_figures);
	     at += CACHE_LINE)
		__builtin_prefetch((const char *)slot + at);
}

void sched_note(struct sched *sched, const struct event *event)
{
	struct cpu_figures *figures;
	struct cpu *cpu;

	switch (event->kind) {
	case EVENT_LOSS:
		if (event->cpu < sched->cpu_count)
			sched->cpus[event->cpu].known = false;
		break;
	case EVENT_GAP:
		sched->blind_until_ns = MAX(sched->blind_until_ns, event->span.until_ns);
		for (unsigned int i = 0; i < sched->cpu_count; i++)
			sched->cpus[i].known = false;
		break;
	case EVENT_START:
		sched->traced |= event->start.sched;
		break;
	case EVENT_STEAL:
		if (event->steal.cpu >= CPUS_MAX)
			break;
		cpu = cpu_get(sched, event->steal.cpu);
		cpu->has_steal = true;
		figures = rolling_at(&cpu->figures, &cpu_shape, sched->timeline->slot);
		figures->steal_ns += event->steal.steal_ns;
		break;
	default:
		break;
	}
}

uint64_t sched_cpu_open_ns(const struct sched *sched, const struct cpu *cpu)
{
	return cpu->known ? sched->timeline->now_ns - cpu->charged_ns : 0;
}

uint64_t sched_task_open_ns(const struct sched *sched, const struct task *task)
{
	if (task->state != TASK_RUNNING || sched->cpus[task->cpu].tid != task->tid)
		return 0;
	return sched_cpu_open_ns(sched, &sched->cpus[task->cpu]);
}

uint64_t sched_waiting_ns(const struct sched *sched, const struct task *task)
{
	if (task->state != TASK_WAITING || !timeline_whole_since(sched->timeline, task->since_ns))
		return 0;
	return sched->timeline->now_ns - task->since_ns;
}

bool sched_wakeup_pending(const struct sched *sched, uint64_t since_ns)
{
	const struct task *task;

	DL_FOREACH(sched->tasks->living, task)
		if (task->state == TASK_WAITING && task->since_ns == task->woken_ns &&
		    task->since_ns >= since_ns &&
		    timeline_whole_since(sched->timeline, task->since_ns))
			return true;
	return false;
}

struct who sched_holder(const struct sched *sched, const struct task *waiter, uint64_t length_ns)
{
	int bound = task_bound_cpu(waiter);
	unsigned int number = bound < 0 ? waiter->cpu : (unsigned int)bound;
	const struct cpu *cpu = number < sched->cpu_count ? &sched->cpus[number] : NULL;
	const struct task *task = cpu ? running_on(sched, cpu) : NULL;

	if (task && sched->timeline->now_ns - cpu->since_ns >= length_ns)
		return task_who(task);
	return task ? find_holder(sched, cpu, length_ns) : (struct who){ 0 };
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
