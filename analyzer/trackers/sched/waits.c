/* The part of sched.h that tells who waits for a CPU, and behind whom. */
#include <utlist.h>

#include "analyzer/trackers/sched/sched.h"

/* Kernel workers serve everyone, so a task counts as doing GPU work only this long. */
#define GPU_RECENT_NS (2 * NS_PER_S)

static int32_t holder_on(const struct sched *sched, unsigned int number, uint64_t since_ns)
{
	if (number >= sched->cpu_count || !sched->cpus[number].known)
		return HOLDER_NONE;
	return slices_holder(&sched->cpus[number].slices, since_ns, sched->timeline->now_ns);
}

int32_t sched_find_holder(const struct sched *sched, const struct task *task, unsigned int next,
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
	return holder_on(sched, next, since_ns + LONG_WAIT_NS) == HOLDER_WENT_IDLE ?
		       HOLDER_WENT_IDLE :
		       HOLDER_NONE;
}

static unsigned int likely_cpu(const struct task *task)
{
	int bound = task_bound_cpu(task);

	return bound < 0 ? task->cpu : (unsigned int)bound;
}

struct span sched_open_span(const struct sched *sched, const struct task *task)
{
	uint64_t now_ns = sched->timeline->now_ns;
	struct span span =
		task_next_span(task, task->state == TASK_WAITING ? task->since_ns : now_ns, now_ns);

	if (span_wait_ns(&span) >= LONG_WAIT_NS)
		span.holder = sched_find_holder(sched, task, likely_cpu(task), span.woken_ns);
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

struct cpu_wait sched_span_wait(const struct sched *sched, const struct task *task,
				const struct span *span)
{
	return wait_behind(sched, task, span->woken_ns, span->arrived_ns, span->holder);
}

struct cpu_wait sched_longest_wait(const struct sched *sched, const struct task *task,
				   uint64_t since_ns)
{
	const struct span *span = spans_long_wait(&sched->spans, &task->span, since_ns);

	return span ? sched_span_wait(sched, task, span) : (struct cpu_wait){ .task = task };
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
