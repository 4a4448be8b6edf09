/*
 * Finds scheduler events that a trace lacks without saying so: it was filtered to some tasks or
 * CPUs, or a part was cut out of it. It reports them to the timeline. pairing.c does the same for
 * the GPU's events.
 */
#pragma once

#include "analyzer/trackers/gpu/gpu.h"

struct cpu_coverage {
	uint64_t switch_ns; /* of its last switch; 0 if the running task is not known */
	int32_t tid; /* the running task. While !seen, a task that was woken to run here */
	bool seen, absent; /* absent: it must have run a task, yet the trace has no event of it */
};

struct coverage {
	struct gpu *gpu;
	unsigned int awaited; /* CPUs that a wake-up has named, and that have had no event */
	unsigned int absent,
		breaks; /* how many CPUs are absent, and how many switches did not fit */
	uint64_t pause_checked_ns; /* the end of the last pause that was checked */
	struct cpu_coverage cpus[CPUS_MAX];
};

/* The rare paths of the two functions below. */
void coverage_check_switch(struct coverage *coverage, const struct event *event);
void coverage_check_waking(struct coverage *coverage, const struct event *event);

/* Call these two before the scheduler's tracker takes the event. */
static inline void coverage_switch(struct coverage *coverage, const struct event *event)
{
	struct cpu_coverage *cpu = &coverage->cpus[event->cpu];

	if (unlikely(!cpu->switch_ns || cpu->tid != event->sw.prev_tid))
		coverage_check_switch(coverage, event);
	cpu->tid = event->sw.next_tid;
	cpu->switch_ns = event->time_ns;
}

static inline void coverage_waking(struct coverage *coverage, const struct event *event)
{
	if (unlikely(!coverage->cpus[event->cpu].seen ||
		     !coverage->cpus[(uint32_t)event->task.target_cpu % CPUS_MAX].seen ||
		     !(coverage->gpu->timeline->recorded & NEED_WAKEUPS)))
		coverage_check_waking(coverage, event);
}

/* A thread that calls exec takes its leader's id while it runs. */
static inline void coverage_exec(struct coverage *coverage, const struct event *event)
{
	coverage->cpus[event->cpu].switch_ns = 0;
}

void coverage_tick(struct coverage *coverage);
