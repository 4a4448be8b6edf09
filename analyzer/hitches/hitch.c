#include "analyzer/hitches/hitch.h"

const struct step_kind step_kinds[STEP_STATES] = {
	[STEP_RUNNING] = { "running", CAUSE_CPU, SIDE_GUEST },
	[STEP_RUNNABLE] = { "runnable", CAUSE_CPU_WAIT, SIDE_GUEST },
	[STEP_IO] = { "io", CAUSE_IO, SIDE_GUEST },
	[STEP_MEMORY] = { "memory", CAUSE_MEMORY, SIDE_GUEST },
	[STEP_BLOCKED] = { "blocked", CAUSE_BLOCKED, SIDE_GUEST },
	[STEP_LOCKED] = { "blocked", CAUSE_BLOCKED, SIDE_GUEST },
	[STEP_THROTTLED] = { "throttled", CAUSE_THROTTLED, SIDE_GUEST },
	[STEP_HELD_BACK] = { "throttled", CAUSE_THROTTLED, SIDE_GUEST },
	[STEP_STOPPED] = { "stopped", CAUSE_STOPPED, SIDE_GUEST },
	[STEP_FROZEN] = { "stopped", CAUSE_STOPPED, SIDE_GUEST },
	[STEP_HOST] = { "host", CAUSE_HOST, SIDE_HOST },
	[STEP_HOST_PAGE] = { "memory", CAUSE_MEMORY, SIDE_HOST },
	[STEP_POLLING] = { "host", CAUSE_HOST, SIDE_HOST },
	[STEP_VM_PAUSE] = { "vm-pause", CAUSE_VM_PAUSE, SIDE_HOST },
	[STEP_UNSERVED] = { "runnable", CAUSE_UNKNOWN, SIDE_UNKNOWN },
	[STEP_STOLEN] = { "unknown", CAUSE_UNKNOWN, SIDE_UNKNOWN },
	[STEP_UNKNOWN] = { "unknown", CAUSE_UNKNOWN, SIDE_UNKNOWN },
	[STEP_SLEEPING] = { "sleeping", CAUSE_IDLE, SIDE_UNKNOWN },
};

const char *cause_name(enum cause cause)
{
	static const char *const names[] = {
		"cpu",	     "cpu-wait", "io",	 "memory",   "blocked",
		"throttled", "stopped",	 "host", "vm-pause", "unknown"
	};

	return names[cause];
}

enum side hitch_side(const struct hitch *hitch)
{
	return hitch->doubt ? SIDE_UNKNOWN : step_kinds[hitch->state].side;
}

bool hitch_in_focus(const struct hitch *hitch, const struct tasks *tasks)
{
	return tasks_in_focus(tasks, hitch->own.process) ||
	       tasks_in_focus(tasks, hitch->waiter.process) ||
	       tasks_in_focus(tasks, hitch->culprit.process) ||
	       tasks_in_focus(tasks, hitch->culprit.thread) ||
	       tasks_in_focus(tasks, hitch->command.behind.owner);
}

static bool cut(uint64_t *start_ns, uint64_t *duration_ns, uint64_t from_ns, uint64_t until_ns)
{
	*duration_ns = overlap_ns(*start_ns, *start_ns + *duration_ns, from_ns, until_ns);
	*start_ns = MAX(*start_ns, from_ns);
	return *duration_ns;
}

bool hitch_cut(struct hitch *hitch, uint64_t from_ns, uint64_t until_ns)
{
	unsigned int steps = 0, streams = 0;

	hitch->ended &= hitch_end_ns(hitch) <= until_ns;
	for (struct hitch_step *at = hitch->path; at < hitch->path + hitch->step_count; at++)
		if (cut(&at->start_ns, &at->duration_ns, from_ns, until_ns))
			hitch->path[steps++] = *at;
	for (struct stream_gap *at = hitch->streams; at < hitch->streams + hitch->stream_count;
	     at++)
		if (cut(&at->start_ns, &at->duration_ns, from_ns, until_ns))
			hitch->streams[streams++] = *at;
	hitch->step_count = steps;
	hitch->stream_count = streams;
	cut(&hitch->start_ns, &hitch->duration_ns, from_ns, until_ns);
	hitch->cause_ns = MIN(hitch->cause_ns, hitch->duration_ns);
	return hitch->duration_ns;
}
