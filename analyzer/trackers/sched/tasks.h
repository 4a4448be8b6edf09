/* Threads: who they are, which process they belong to, and when an id passes to another. */
#pragma once

#include <string.h>

#include "analyzer/trackers/anomalies.h"
#include "analyzer/trackers/sched/focus.h"
#include "analyzer/trackers/sched/spans.h"
#include "analyzer/trackers/sched/usage.h"

#define TASKS_MAX 65536
#define TASKS_EXITED_MAX 1024
#define TASK_CHAINS 65536
#define TASK_PRIO_UNKNOWN INT16_MIN

/* A copy of a thread's or process's identity, valid after it exits. An id of 0 is nobody. */
struct who {
	int32_t id;
	uint32_t serial; /* tells apart the tasks that reuse one id */
	char name[TASK_NAME_SIZE];
};

/* For a sentence: "game (165)", with the name escaped; or words to say that it is unknown. */
struct who_name {
	char s[96];
};
struct who_name who_name(const struct who *who);

struct actor {
	struct who thread, process;
};

enum task_state {
	TASK_UNSEEN,
	TASK_RUNNING,
	TASK_WAITING,
	TASK_ASLEEP
};

struct task {
	/* What a context switch touches comes first, to share a cache line. */
	struct task *chain;
	int32_t tid;
	int16_t prio;
	uint8_t state; /* enum task_state */
	uint8_t end_state; /* enum end_state */
	char name[TASK_NAME_SIZE];
	uint64_t since_ns; /* when it entered this state */
	uint64_t woken_ns; /* when it was last woken from a sleep */
	uint64_t waited_since_woken_ns; /* how long it has waited for a CPU since then */
	struct usage usage;
	uint64_t wait_end_ns, slept_ns; /* the end of its last wait, the start of its last sleep */
	uint64_t left_ns; /* when it last left a CPU */
	uint64_t gpu_ns; /* when it last queued, owned or handled a GPU command; 0 if never */
	struct span span; /* the newest, which ends with its present or last stay on a CPU */
	uint32_t waker; /* for its next span */
	uint8_t waker_kind;
	bool woken_early; /* it was woken while still on its CPU */
	uint16_t cpu;
	int32_t wakee; /* the last thread that it woke, kernel workers aside */
	uint32_t reply; /* numbers the last reply that it has handled since it was idle; or 0 */

	uint8_t memory_depth; /* how many stalls for memory it is inside, since memory_ns */
	bool serves; /* it is a display server's main thread, to which clients hand their frames */
	bool exited;
	int32_t peer; /* the last other process that it woke, at peer_ns */
	uint64_t peer_ns, memory_ns;
	uint64_t silence_ns, spoke_ns; /* its last long spell without such a wake-up, and its end */
	uint32_t handovers; /* in a main thread: how often its process has woken a display server */
	int32_t server_tid; /* the last display server that it woke, or that woke it */
	uint64_t born_ns; /* or its last exec; 0 if that was before the trace */
	int32_t pid; /* 0 if unknown */
	uint32_t serial, process_serial;
	struct task *prev, *next; /* among the living or the exited, oldest first */
};

struct tasks {
	struct task **chains; /* a hash table of our own: uthash is too slow for every event */
	struct task *living, *exited;
	size_t count, exited_count;
	uint32_t last_serial;
	int32_t monitor_pid; /* vgpumon's own, if the trace says */
	struct focus focus;
	struct anomalies *anomalies;
};

void tasks_init(struct tasks *tasks, struct anomalies *anomalies);
void tasks_exit(struct tasks *tasks);

static inline struct task **tasks_chain(const struct tasks *tasks, int32_t tid)
{
	return &tasks->chains[((uint32_t)tid + ((uint32_t)tid >> 16) * 40503U) % TASK_CHAINS];
}

/* The task that has @tid now, or NULL. */
static inline struct task *tasks_find(const struct tasks *tasks, int32_t tid)
{
	struct task *task = *tasks_chain(tasks, tid);

	while (task && task->tid != tid)
		task = task->chain;
	return task;
}

/* A new task with @tid. It may evict another task, so keep no pointer across this call. */
struct task *tasks_create(struct tasks *tasks, int32_t tid);

/* The task that an event shows to be alive. A dead one's id must have been reused. */
static inline struct task *tasks_get(struct tasks *tasks, int32_t tid)
{
	struct task *task = tasks_find(tasks, tid);

	return unlikely(!task || task->end_state == END_DEAD) ? tasks_create(tasks, tid) : task;
}

void tasks_mark_exited(struct tasks *tasks, struct task *task);
/* Takes TASK_NEW, TASK_RENAME, TASK_EXEC, TASK_EXIT and THREAD. */
void tasks_note(struct tasks *tasks, const struct event *event);

struct who task_who(const struct task *task);
/* The process that @task belongs to; itself, if that is unknown. */
struct who tasks_process(const struct tasks *tasks, const struct task *task);
/* Nobody, if there is no such task. */
struct actor actor_of(const struct tasks *tasks, int32_t tid);

/* The names of vgpumon's process, and of its helper. */
static inline bool name_is_monitor(const char *name)
{
	return !strcmp(name, "vgpumon") || !strcmp(name, "vgpumon-unwind");
}

/* Is @tid a thread of vgpumon itself, or of its helper? */
bool tasks_is_monitor(const struct tasks *tasks, int32_t tid);

static inline bool tasks_in_focus(const struct tasks *tasks, struct who process)
{
	return focus_has(&tasks->focus, process.id, process.name);
}

/* The id that tasks_process() gives. */
static inline int32_t task_process_id(const struct task *task)
{
	return task->pid ? task->pid : task->tid;
}

/* The span that @task begins if it arrives at @now_ns, with no holder yet. */
static inline struct span task_next_span(const struct task *task, uint64_t woken_ns,
					 uint64_t now_ns)
{
	return (struct span){ .left_ns = task->left_ns,
			      .woken_ns = woken_ns,
			      .arrived_ns = now_ns,
			      .waker = task->waker,
			      .end_state = task->end_state,
			      .waker_kind = task->waker_kind,
			      .after_gpu_work = task->gpu_ns > task->span.arrived_ns,
			      .in_memory = task->memory_depth };
}

/* The THREAD fact that describes @task, for an output that begins in the middle of a run. */
static inline struct event task_as_event(const struct task *task, uint64_t time_ns)
{
	struct event event = { .time_ns = time_ns,
			       .kind = EVENT_THREAD,
			       .task = { .tid = task->tid, .pid = task->pid } };

	memcpy(event.task.name, task->name, TASK_NAME_SIZE);
	return event;
}

static inline bool task_is_worker(const struct task *task)
{
	return name_is_worker(task->name);
}

/* The CPU of a worker such as "kworker/3:1"; -1 for any other task. */
int task_bound_cpu(const struct task *task);
