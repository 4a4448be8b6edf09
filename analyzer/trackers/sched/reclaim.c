#include "analyzer/trackers/sched/reclaim.h"

static void charge(struct task *task, uint64_t now_ns)
{
	if (task->memory_depth && task->state == TASK_RUNNING)
		task->span.memory_ns += now_ns - MAX(task->memory_ns, task->since_ns);
	task->memory_ns = now_ns;
}

void reclaim_note(struct tasks *tasks, struct spans *spans, const struct event *event)
{
	struct task *task = tasks_find(tasks, event->tid);
	uint64_t now_ns = event->time_ns;

	if (!task || task->state != TASK_RUNNING)
		return;
	charge(task, now_ns);
	if (event->kind == EVENT_MEMORY_BEGIN)
		task->memory_depth += task->memory_depth < UINT8_MAX;
	else
		task->memory_depth -= task->memory_depth > 0;
	/* A span has only the sum of its stalls, so cut a long one to show when they were. */
	spans_add(spans, &task->span,
		  &(struct span){ .left_ns = now_ns, .woken_ns = now_ns, .arrived_ns = now_ns });
}

void reclaim_leave(struct task *task, uint64_t now_ns)
{
	charge(task, now_ns);
	/* No stall sleeps interruptibly, so its end was missed. */
	if (task->end_state == END_SLEEPING)
		task->memory_depth = 0;
}
