#include "analyzer/trackers/sched/coverage.h"

/* A woken task that has not been seen to run for this long has run where the trace cannot see. */
#define ABSENT_AFTER_NS (100 * NS_PER_MS)
/* When a VM goes on after a pause, the work that was waiting has gone on too within this time. */
#define RESUME_NS (500 * NS_PER_MS)
/* More breaks than this come from a filter on sched_switch, which leaves the GPU's events alone. */
#define CUTS_MAX 16

static void note_cpu(struct coverage *coverage, struct cpu_coverage *cpu)
{
	struct timeline *timeline = coverage->gpu->timeline;

	if (cpu->seen)
		return;
	cpu->seen = true;
	coverage->awaited -= cpu->tid != 0;
	if (cpu->absent && !--coverage->absent)
		timeline_note_missing(timeline, NEED_CPUS, timeline->start_ns, timeline->now_ns);
}

/* The task that leaves a CPU must be the one that last arrived on it. */
void coverage_check_switch(struct coverage *coverage, const struct event *event)
{
	struct cpu_coverage *cpu = &coverage->cpus[event->cpu];
	struct timeline *timeline = coverage->gpu->timeline;
	const struct task *vanished = tasks_find(coverage->gpu->sched->tasks, cpu->tid);

	timeline->recorded |= NEED_SWITCHES;
	note_cpu(coverage, cpu);
	if (!cpu->switch_ns || !timeline_whole_since(timeline, cpu->switch_ns))
		return;
	/* Tracing stops for a CPU that goes offline, and some kernels trace no switch from idle. */
	if (vanished ? name_is_stopper(vanished->name) : timeline->has_heartbeat)
		return;
	timeline_note_missing(timeline, NEED_SCHED, cpu->switch_ns, event->time_ns);
	if (++coverage->breaks <= CUTS_MAX || (vanished && task_bound_cpu(vanished) >= 0))
		gpu_suspect_replies(coverage->gpu);
}

void coverage_check_waking(struct coverage *coverage, const struct event *event)
{
	struct cpu_coverage *target = &coverage->cpus[(uint32_t)event->task.target_cpu % CPUS_MAX];

	coverage->gpu->timeline->recorded |= NEED_WAKEUPS;
	note_cpu(coverage, &coverage->cpus[event->cpu]);
	if (target->seen || target->tid || !event->task.tid)
		return;
	target->tid = event->task.tid;
	coverage->awaited++;
}

static bool has_waited_since(const struct gpu *gpu, uint64_t since_ns)
{
	const struct task *task;

	DL_FOREACH(gpu->sched->tasks->living, task)
		if (task->state == TASK_WAITING && task->since_ns < since_ns &&
		    timeline_recorded_since(gpu->timeline, NEED_SCHED, task->since_ns))
			return true;
	for (unsigned int i = 0; i < gpu->device_count; i++) {
		const struct pairing *pairing = &gpu->devices[i]->queues[GPU_CONTROL].pairing;
		const struct command *oldest = pairing_oldest(pairing, true);

		if (oldest && MAX(oldest->queued_ns, pairing->last_reply_ns) < since_ns)
			return true;
	}
	return false;
}

/* A span that was cut out of a trace looks like a pause, until the work fails to resume. */
static void check_pause(struct coverage *coverage)
{
	struct timeline *timeline = coverage->gpu->timeline;
	uint64_t end_ns = timeline->pause_end_ns;

	if (end_ns == coverage->pause_checked_ns || timeline->now_ns < end_ns + RESUME_NS)
		return;
	coverage->pause_checked_ns = end_ns;
	if (has_waited_since(coverage->gpu, end_ns))
		timeline_note_missing(timeline, NEED_SCHED, end_ns - 1, end_ns);
}

/* A wake-up names the CPU on which its task last ran. The task may well run on another. */
static void check_awaited_cpus(struct coverage *coverage)
{
	struct timeline *timeline = coverage->gpu->timeline;

	for (struct cpu_coverage *cpu = coverage->cpus; cpu < coverage->cpus + CPUS_MAX; cpu++) {
		const struct task *task;

		if (cpu->seen || cpu->absent || !cpu->tid)
			continue;
		task = tasks_find(coverage->gpu->sched->tasks, cpu->tid);
		if (!task || task->state != TASK_WAITING) {
			cpu->tid = 0;
			coverage->awaited--;
		} else if (timeline->now_ns - task->since_ns >= ABSENT_AFTER_NS) {
			cpu->absent = true;
			coverage->absent++;
			timeline_note_missing(timeline, NEED_CPUS, timeline->start_ns, TIME_MAX_NS);
		}
	}
}

/* vgpumon's own recordings have every CPU, and its timer confirms their pauses. */
void coverage_tick(struct coverage *coverage)
{
	const struct timeline *timeline = coverage->gpu->timeline;

	if (timeline->has_heartbeat || !(timeline->recorded & NEED_SWITCHES))
		return;
	check_pause(coverage);
	if (coverage->awaited)
		check_awaited_cpus(coverage);
}
