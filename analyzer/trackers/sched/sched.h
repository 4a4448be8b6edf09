/* Who runs on each CPU and who waits for one: slices, waits, busy time and steal time. */
#pragma once

#include "analyzer/trackers/sched/slices.h"
#include "analyzer/trackers/sched/tasks.h"
#include "analyzer/trackers/sched/waker.h"
#include "analyzer/trackers/timeline.h"

/* The most events that sched_prefetch() takes. */
#define SCHED_PREFETCH_MAX 128

struct cpu_figures {
	uint64_t switches, observed_ns, busy_ns, steal_ns;
};

extern const struct rolling_shape cpu_shape;

struct cpu {
	bool seen, known, has_steal; /* known: tid is running, and has been since since_ns */
	bool stopping; /* the kernel's stopper thread has it, which is how a CPU goes offline */
	int32_t tid;
	uint64_t since_ns;
	uint64_t charged_ns; /* the figures are complete up to here */
	struct disk_burst disk;
	struct rolling figures;
	struct slices slices;
};

/* A task that does GPU work waited for a CPU, which @holder had for most of that time. */
struct cpu_wait {
	const struct task *task;
	uint64_t since_ns, length_ns;
	struct who holder; /* nobody, if no task had it for that long */
};

struct sched {
	struct cpu *cpus;
	unsigned int cpu_count;
	bool traced; /* switches are in this trace */
	uint64_t first_switch_ns, last_woken_ns, blind_until_ns;
	int32_t urgent_tid; /* the last thread of top priority that its own idle CPU woke */
	struct spans spans;
	struct tasks *tasks;
	const struct timeline *timeline;
};

void sched_init(struct sched *sched, struct tasks *tasks, const struct timeline *timeline);
void sched_exit(struct sched *sched);

/* True if it ended a long wait of a task that does GPU work; @wait then describes that. */
bool sched_switch(struct sched *sched, const struct event *event, struct cpu_wait *wait);
/* Returns the task that was woken, or NULL for an idle task. */
const struct task *sched_waking(struct sched *sched, const struct event *event);
/* Prefetches the tasks that @events will wake: with many threads, cache misses cost most. */
void sched_prefetch(const struct sched *sched, const struct event *events, size_t count);
/* Takes LOSS, GAP, START, STEAL, IRQ and DISK_DONE. */
void sched_note(struct sched *sched, const struct event *event);

/* The time from @since_ns on that is not yet in the figures. */
struct cpu_figures sched_cpu_open(const struct sched *sched, const struct cpu *cpu,
				  uint64_t since_ns);
uint64_t sched_task_open_ns(const struct sched *sched, const struct task *task, uint64_t since_ns);
/* Is a real-time task running on every CPU? Nothing need then switch for a long time. */
bool sched_all_real_time(const struct sched *sched);

/* The rest is in waits.c. */

/* Who has kept @task waiting since @since_ns, if it is to run on the CPU @next; as span.holder. */
int32_t sched_find_holder(const struct sched *sched, const struct task *task, unsigned int next,
			  uint64_t since_ns);
struct cpu_wait sched_span_wait(const struct sched *sched, const struct task *task,
				const struct span *span);
/* As sched_switch(), for the wait before a worker's first reply, which shows its GPU work. */
bool sched_claim_wait(struct sched *sched, int32_t tid, struct cpu_wait *wait);
/* How long @task has now been waiting for a CPU; 0 if it is not known to be. */
uint64_t sched_waiting_ns(const struct sched *sched, const struct task *task);
/* Is a task that was woken at or after @since_ns still waiting for a CPU? */
bool sched_wakeup_pending(const struct sched *sched, uint64_t since_ns);
/* @task's longest wait for a CPU since @since_ns; its length is 0 if it was brief. */
struct cpu_wait sched_longest_wait(const struct sched *sched, const struct task *task,
				   uint64_t since_ns);
/* The wait for a CPU that @task is in now, as far back as @length_ns. */
struct cpu_wait sched_open_wait(const struct sched *sched, const struct task *task,
				uint64_t length_ns);
/* The span that @task would begin if it got a CPU now. If it is asleep, nobody has woken it. */
struct span sched_open_span(const struct sched *sched, const struct task *task);
/* Has @task queued, owned or handled a GPU command shortly before @time_ns, or since? */
bool sched_does_gpu_work(const struct task *task, uint64_t time_ns);
/* Has an idle CPU woken a thread of top priority, at or after @since_ns, and not run it? */
bool sched_idle_cpu_is_stuck(const struct sched *sched, uint64_t since_ns);
