#include "analyzer/trackers/sched.h"

#include <stdlib.h>
#include <utlist.h>

#include "shared/memory.h"

/* Kernel workers serve everyone, so a task counts as doing GPU work only this long. */
#define GPU_RECENT_NS (2 * NS_PER_S)
/* The stopper thread is brief, unless its CPU has gone offline. */
#define OFFLINE_NS (100 * NS_PER_MS)
/* A new program that sleeps this long has finished starting. */
#define STARTED_NS (250 * NS_PER_MS)
#define FIRST_NORMAL_PRIO 100
#define CACHE_LINE 64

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

static struct task_figures *figures_of(const struct sched *sched, struct task *task)
{
	return rolling_at(&task->figures, &task_shape, sched->timeline->slot);
}

static bool is_offline(const struct sched *sched, const struct cpu *cpu)
{
	return unlikely(cpu->stopping) && sched->timeline->now_ns - cpu->since_ns > OFFLINE_NS;
}

/* Adds the open slice, up to @until_ns, to the figures of @slot. */
static inline void charge(struct sched *sched, struct cpu *cpu, struct task *task, uint64_t slot,
			  uint64_t until_ns)
{
	struct cpu_figures *figures = rolling_at(&cpu->figures, &cpu_shape, slot);
	uint64_t length_ns = until_ns - cpu->charged_ns;

	cpu->charged_ns = until_ns;
	figures->observed_ns += length_ns;
	if (is_offline(sched, cpu))
		return;
	if (cpu->tid)
		figures->busy_ns += length_ns;
	if (task)
		((struct task_figures *)rolling_at(&task->figures, &task_shape, slot))->run_ns +=
			length_ns;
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

		charge(sched, cpu, task, slot, timeline->from_ns + next * timeline->slot_ns);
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

static void leave(struct sched *sched, struct task *task, const struct event_switch *sw)
{
	uint64_t now_ns = sched->timeline->now_ns;

	memcpy(task->name, sw->prev_name, TASK_NAME_SIZE);
	task->prio = (int16_t)sw->prev_prio;
	task->end_state = (uint8_t)sw->prev_state;
	/* If it was not seen to arrive, nothing is known of it until now. */
	if (unlikely(task->state != TASK_RUNNING))
		task->span = (struct span){ .woken_ns = now_ns, .arrived_ns = now_ns };
	task->since_ns = task->left_ns = now_ns;
	figures_of(sched, task)->ended[sw->prev_state]++;
	if (sw->prev_state <= END_PREEMPTED) {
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
	if (sw->prev_state != END_BLOCKED)
		task->reply = 0;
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
		charge(sched, cpu, task, sched->timeline->slot, sched->timeline->now_ns);
		if (task)
			histogram_add(&figures_of(sched, task)->slice_ns, length_ns);
	} else {
		if (!cpu->since_ns &&
		    timeline_whole_since(sched->timeline, sched->first_switch_ns)) {
			/* At a CPU's first switch, what leaves it has been there all along. */
			cpu->tid = sw->prev_tid;
			cpu->charged_ns = MAX(cpu->charged_ns, sched->first_switch_ns);
			charge_past_slots_to(sched, cpu, NULL);
			charge(sched, cpu, NULL, sched->timeline->slot, sched->timeline->now_ns);
		}
		cpu->slices.count = 0;
	}
	if (task)
		leave(sched, task, sw);
}

static int32_t holder_on(const struct sched *sched, unsigned int number, uint64_t since_ns)
{
	if (number >= sched->cpu_count || !sched->cpus[number].known)
		return HOLDER_UNKNOWN;
	return slices_holder(&sched->cpus[number].slices, since_ns, sched->timeline->now_ns);
}

/* Who has kept @task waiting since @since_ns, if it is to run on the CPU @next. */
static int32_t find_holder(const struct sched *sched, const struct task *task, unsigned int next,
			   uint64_t since_ns)
{
	int32_t holder;

	if (task->end_state <= END_PREEMPTED)
		return holder_on(sched, task->cpu, since_ns);
	/* No event says where a woken task was queued. An idle CPU may have pulled it over. */
	holder = holder_on(sched, next, since_ns);
	if (holder >= 0)
		return holder;
	if (task->cpu != next && task->left_ns && holder_on(sched, task->cpu, since_ns) >= 0)
		return holder_on(sched, task->cpu, since_ns);
	/* The CPU may have gone idle just before the wake-up reached it. */
	return holder_on(sched, next, since_ns + LONG_WAIT_NS) == HOLDER_THROTTLED ?
		       HOLDER_THROTTLED :
		       HOLDER_UNKNOWN;
}

static unsigned int likely_cpu(const struct task *task)
{
	int bound = task_bound_cpu(task);

	return bound < 0 ? task->cpu : (unsigned int)bound;
}

static inline struct span span_to(const struct sched *sched, const struct task *task,
				  unsigned int cpu, bool waited)
{
	uint64_t now_ns = sched->timeline->now_ns;
	struct span span = { .left_ns = task->left_ns,
			     .woken_ns = waited ? task->since_ns : now_ns,
			     .arrived_ns = now_ns,
			     .waker = task->waker,
			     .end_state = task->end_state,
			     .waker_kind = task->waker_kind,
			     .after_gpu_work = task->gpu_ns > task->span.arrived_ns };

	if (unlikely(span_wait_ns(&span) >= LONG_WAIT_NS))
		span.holder = find_holder(sched, task, cpu, span.woken_ns);
	return span;
}

struct span sched_open_span(const struct sched *sched, const struct task *task)
{
	struct span span = span_to(sched, task, likely_cpu(task), task->state == TASK_WAITING);

	if (task->state == TASK_ASLEEP)
		span.waker_kind = WAKER_NOBODY;
	return span;
}

static struct cpu_wait wait_behind(const struct sched *sched, const struct task *task,
				   uint64_t since_ns, uint64_t until_ns, int32_t tid)
{
	const struct task *holder = tid > 0 ? tasks_find(sched->tasks, tid) : NULL;

	return (struct cpu_wait){ task, since_ns, until_ns - since_ns,
				  holder ? task_who(holder) : (struct who){ 0 } };
}

struct cpu_wait sched_longest_wait(const struct sched *sched, const struct task *task,
				   uint64_t since_ns)
{
	const struct span *span = spans_long_wait(&sched->spans, &task->span, since_ns);

	return span ? wait_behind(sched, task, span->woken_ns, span->arrived_ns, span->holder) :
		      (struct cpu_wait){ .task = task };
}

struct cpu_wait sched_open_wait(const struct sched *sched, const struct task *task,
				uint64_t length_ns)
{
	uint64_t now_ns = sched->timeline->now_ns, since_ns = excess(now_ns, length_ns);

	return wait_behind(sched, task, since_ns, now_ns,
			   holder_on(sched, likely_cpu(task), since_ns));
}

bool sched_does_gpu_work(const struct task *task, uint64_t time_ns)
{
	return task->gpu_ns && time_ns < task->gpu_ns + GPU_RECENT_NS;
}

bool sched_claim_wait(struct sched *sched, int32_t tid, struct cpu_wait *wait)
{
	const struct task *task = tasks_find(sched->tasks, tid);

	if (!task || sched_does_gpu_work(task, task->woken_ns))
		return false;
	*wait = sched_longest_wait(sched, task, task->woken_ns);
	return wait->length_ns;
}

static bool arrive(struct sched *sched, const struct event *event, struct cpu_wait *wait)
{
	struct task *task = tasks_get(sched->tasks, event->sw.next_tid);
	bool waited = (task->state == TASK_WAITING ||
		       (task->state == TASK_ASLEEP && task->woken_early)) &&
		      timeline_whole_since(sched->timeline, task->since_ns);
	struct span span;

	memcpy(task->name, event->sw.next_name, TASK_NAME_SIZE);
	if (unlikely(task->state == TASK_RUNNING)) {
		/* It was not seen to leave, so nothing is known of it since it last arrived. */
		task->left_ns = task->since_ns;
		task->end_state = END_SLEEPING;
		task->waker_kind = WAKER_UNSEEN;
	}
	span = span_to(sched, task, event->cpu, waited);
	spans_add(&sched->spans, &task->span, &span);
	if (unlikely(task->is_starting) && span.left_ns &&
	    span.woken_ns - span.left_ns > STARTED_NS)
		task->is_starting = false;
	if (waited) {
		struct task_figures *figures = figures_of(sched, task);

		histogram_add(&figures->wait_ns, span_wait_ns(&span));
		figures->waited_ns += span_wait_ns(&span);
		task->waited_since_woken_ns += span_wait_ns(&span);
		task->wait_end_ns = event->time_ns;
	}
	task->prio = (int16_t)event->sw.next_prio;
	task->state = TASK_RUNNING;
	task->since_ns = event->time_ns;
	task->cpu = event->cpu;
	task->woken_early = false;
	if (span_wait_ns(&span) < LONG_WAIT_NS || !sched_does_gpu_work(task, span.woken_ns))
		return false;
	*wait = wait_behind(sched, task, span.woken_ns, span.arrived_ns, span.holder);
	return true;
}

bool sched_switch(struct sched *sched, const struct event *event, struct cpu_wait *wait)
{
	const struct event_switch *sw = &event->sw;
	struct cpu *cpu = cpu_get(sched, event->cpu);
	struct cpu_figures *figures;

	if (unlikely(!rolling_is_open(&cpu->figures, sched->timeline->slot)))
		charge_past_slots(sched, cpu);
	if (unlikely(!sched->first_switch_ns)) {
		sched->first_switch_ns = event->time_ns;
		sched->traced = true;
	}
	end_slice(sched, cpu, event);
	figures = rolling_at(&cpu->figures, &cpu_shape, sched->timeline->slot);
	figures->switches++;
	cpu->known = event->time_ns >= sched->blind_until_ns;
	cpu->stopping = unlikely(sw->next_prio <= 0) && name_is_stopper(sw->next_name);
	cpu->tid = sw->next_tid;
	cpu->since_ns = cpu->charged_ns = event->time_ns;
	slices_add(&cpu->slices, event->time_ns, sw->next_tid, sw->next_name);
	return sw->next_tid && arrive(sched, event, wait);
}

/* The disk completions that @event's CPU has handled since its last switch, or NULL. */
static const struct disk_burst *recent_disk(const struct sched *sched, const struct event *event)
{
	const struct cpu *cpu = event->cpu < sched->cpu_count ? &sched->cpus[event->cpu] : NULL;

	return cpu && cpu->disk.from_ns > cpu->since_ns ? &cpu->disk : NULL;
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
	if (task->state != TASK_UNSEEN && timeline_whole_since(sched->timeline, task->since_ns)) {
		/*
		 * The wake-up can overtake the sleeper's own switch. Whether it did, or the task
		 * never slept, shows only when the task next arrives with no other wake-up.
		 */
		task->woken_early = task->state == TASK_RUNNING;
		if (task->state == TASK_RUNNING || task->state == TASK_WAITING)
			return;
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
		__builtin_prefetch(&task->span);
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

uint64_t sched_waiting_ns(const struct sched *sched, const struct task *task)
{
	if (task->state != TASK_WAITING || !timeline_whole_since(sched->timeline, task->since_ns))
		return 0;
	return sched->timeline->now_ns - task->since_ns;
}

bool sched_wakeup_pending(const struct sched *sched, uint64_t since_ns)
{
	const struct task *task;

	if (sched->last_woken_ns < since_ns)
		return false;
	DL_FOREACH(sched->tasks->living, task)
		if (task->state == TASK_WAITING && task->since_ns == task->woken_ns &&
		    task->since_ns >= since_ns &&
		    timeline_whole_since(sched->timeline, task->since_ns))
			return true;
	return false;
}

bool sched_idle_cpu_is_stuck(const struct sched *sched, uint64_t since_ns)
{
	const struct task *task = tasks_find(sched->tasks, sched->urgent_tid);

	return task && task->state == TASK_WAITING && task->since_ns >= since_ns &&
	       task->waker_kind == WAKER_INTERRUPT && task->cpu < sched->cpu_count &&
	       sched->cpus[task->cpu].known && !sched->cpus[task->cpu].tid;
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
