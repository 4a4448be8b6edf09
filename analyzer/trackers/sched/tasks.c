#include "analyzer/trackers/sched/tasks.h"

#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "shared/memory.h"
#include "shared/text.h"

#define CLONE_THREAD_FLAG 0x10000

void tasks_init(struct tasks *tasks, struct anomalies *anomalies)
{
	*tasks = (struct tasks){ .chains = memory_zeroed(TASK_CHAINS, sizeof(struct task *)),
				 .anomalies = anomalies };
}

static void task_free(struct task *task)
{
	usage_clear(&task->usage);
	free(task);
}

void tasks_exit(struct tasks *tasks)
{
	struct task *task, *next;

	DL_CONCAT(tasks->living, tasks->exited);
	DL_FOREACH_SAFE(tasks->living, task, next)
		task_free(task);
	free(tasks->chains);
}

static void unchain(struct tasks *tasks, const struct task *task)
{
	struct task **link = tasks_chain(tasks, task->tid);

	while (*link && *link != task)
		link = &(*link)->chain;
	if (*link)
		*link = task->chain;
}

static void evict_oldest(struct tasks *tasks, struct task **list)
{
	struct task *task = *list;

	unchain(tasks, task);
	DL_DELETE(*list, task);
	tasks->count--;
	tasks->exited_count -= task->exited;
	tasks->anomalies->tasks_evicted++;
	task_free(task);
}

/* It stays findable: closing its files may yet queue commands, and it has a last switch to make. */
void tasks_mark_exited(struct tasks *tasks, struct task *task)
{
	if (task->exited)
		return;
	if (tasks->exited_count == TASKS_EXITED_MAX)
		evict_oldest(tasks, &tasks->exited);
	task->exited = true;
	tasks->exited_count++;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is on that list */
	DL_DELETE(tasks->living, task);
	DL_APPEND(tasks->exited, task);
}

struct task *tasks_create(struct tasks *tasks, int32_t tid)
{
	struct task *task = tasks_find(tasks, tid), **chain = tasks_chain(tasks, tid);

	if (task) {
		unchain(tasks, task);
		tasks_mark_exited(tasks, task);
	}
	if (tasks->count == TASKS_MAX)
		evict_oldest(tasks, tasks->exited ? &tasks->exited : &tasks->living);
	task = memory_zeroed(1, sizeof(*task));
	task->tid = tid;
	task->prio = TASK_PRIO_UNKNOWN;
	task->serial = task->process_serial = ++tasks->last_serial;
	task->chain = *chain;
	*chain = task;
	DL_APPEND(tasks->living, task);
	tasks->count++;
	return task;
}

static void join_process(struct tasks *tasks, struct task *task, int32_t pid)
{
	const struct task *leader = tasks_find(tasks, pid);

	if (!pid)
		return;
	task->pid = pid;
	task->process_serial = leader ? leader->process_serial : 0;
}

static void note_birth(struct tasks *tasks, const struct event *event)
{
	const struct task *parent = tasks_find(tasks, event->tid);
	int32_t pid = event->task.tid;
	struct task *task;

	if (event->task.clone_flags & CLONE_THREAD_FLAG)
		pid = parent ? parent->pid : 0;
	task = tasks_create(tasks, event->task.tid);
	task->born_ns = event->time_ns;
	memcpy(task->name, event->task.name, TASK_NAME_SIZE);
	join_process(tasks, task, pid);
}

/* A thread that calls exec takes over its leader's id, and its own id ends with no exit event. */
static void note_exec(struct tasks *tasks, const struct event *event)
{
	struct task *task = tasks_find(tasks, event->task.old_tid);

	if (task && event->task.old_tid != event->task.tid)
		tasks_mark_exited(tasks, task);
	task = tasks_get(tasks, event->task.tid);
	if (task->exited) {
		struct who leader = task_who(task);

		task = tasks_create(tasks, leader.id);
		memcpy(task->name, leader.name, TASK_NAME_SIZE);
	}
	task->pid = task->tid;
	task->born_ns = event->time_ns;
}

static void note_thread(struct tasks *tasks, const struct event *event)
{
	int32_t pid = event->task.pid;
	struct task *task;

	/* Threads may be seen before their leader, and all must share its serial. */
	if (pid && !tasks_find(tasks, pid))
		tasks_create(tasks, pid)->pid = pid;
	task = tasks_get(tasks, event->task.tid);
	/* A file's saved names date from the end of the trace, so prefer a name from an event. */
	if (event->task.name[0] && (!event->derived || !task->name[0]))
		memcpy(task->name, event->task.name, TASK_NAME_SIZE);
	join_process(tasks, task, pid);
}

void tasks_note(struct tasks *tasks, const struct event *event)
{
	if (!event->task.tid)
		return;
	switch (event->kind) {
	case EVENT_TASK_NEW:
		note_birth(tasks, event);
		break;
	case EVENT_TASK_RENAME:
		memcpy(tasks_get(tasks, event->task.tid)->name, event->task.name, TASK_NAME_SIZE);
		break;
	case EVENT_TASK_EXEC:
		note_exec(tasks, event);
		break;
	case EVENT_TASK_EXIT:
		tasks_mark_exited(tasks, tasks_get(tasks, event->task.tid));
		break;
	default:
		note_thread(tasks, event);
	}
}

struct who task_who(const struct task *task)
{
	struct who who = { task->tid, task->serial, "" };

	memcpy(who.name, task->name, TASK_NAME_SIZE);
	return who;
}

struct who tasks_process(const struct tasks *tasks, const struct task *task)
{
	const struct task *leader = task->pid ? tasks_find(tasks, task->pid) : NULL;
	bool same = leader && leader->process_serial == task->process_serial && leader->name[0];
	struct who who = task_who(same ? leader : task);

	who.id = task_process_id(task);
	who.serial = task->process_serial;
	return who;
}

int task_bound_cpu(const struct task *task)
{
	const char *number = task->name + strlen("kworker/");

	if (!task_is_worker(task) || *number < '0' || *number > '9')
		return -1;
	return (int)strtol(number, NULL, 10);
}

struct actor actor_of(const struct tasks *tasks, int32_t tid)
{
	const struct task *task = tid > 0 ? tasks_find(tasks, tid) : NULL;

	return task ? (struct actor){ task_who(task), tasks_process(tasks, task) } :
		      (struct actor){ 0 };
}

bool tasks_is_monitor(const struct tasks *tasks, int32_t tid)
{
	const struct task *task = tasks_find(tasks, tid);

	if (!task)
		return false;
	/* If the trace does not give its process, go by its name: all of ours begin alike. */
	if (!task->pid)
		return !strncmp(task->name, "vgpumon", strlen("vgpumon"));
	return task->pid == tasks->monitor_pid || name_is_monitor(tasks_process(tasks, task).name);
}

struct who_name who_name(const struct who *who)
{
	struct who_name name = { "an unknown process" };

	if (who->id)
		snprintf(name.s, sizeof(name.s), "%s (%d)",
			 who->name[0] ? text_name(who->name).s : "a task", who->id);
	return name;
}
