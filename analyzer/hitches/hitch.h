/* A gap between two frames and what explains it, as a value. docs/definitions.md has the terms. */
#pragma once

#include "analyzer/trackers/command.h"

#define HITCH_STEPS_MAX 32
#define HITCH_STREAMS_MAX 16
#define HITCHES_KEPT 100
#define HITCHES_OPEN_MAX 32

enum cause {
	CAUSE_CPU,
	CAUSE_CPU_WAIT,
	CAUSE_IO,
	CAUSE_THROTTLED,
	CAUSE_STOPPED,
	CAUSE_HOST,
	CAUSE_VM_PAUSE,
	CAUSE_UNKNOWN,
	CAUSE_COUNT,
	/* Not a cause: the program was waiting for a timer or for input. */
	CAUSE_IDLE = CAUSE_COUNT
};

/* What a thread, or the host, was doing during one step of a path. */
enum step_state {
	STEP_RUNNING,
	STEP_RUNNABLE,
	STEP_IO,
	STEP_BLOCKED, /* in D, with no sign of a disk */
	STEP_THROTTLED,
	STEP_STOPPED,
	STEP_HOST,
	STEP_VM_PAUSE,
	STEP_UNSERVED, /* runnable, on a CPU that was idle and did not take it */
	STEP_UNKNOWN,
	STEP_SLEEPING,
	STEP_STATES
};

extern const struct step_kind {
	const char *name;
	enum cause cause;
} step_kinds[STEP_STATES];

struct hitch_step {
	uint64_t start_ns, duration_ns;
	enum step_state state;
	uint32_t type; /* of the command, for STEP_HOST */
	struct actor actor, holder; /* the holder had the CPU, for STEP_RUNNABLE */
};

/* One stream's own gap, which may be longer or shorter than the hitch that it is part of. */
struct stream_gap {
	uint32_t id;
	uint64_t start_ns, duration_ns, pace_ns;
	uint64_t counted_ns; /* how much of it is in the stream's figures */
};

struct hitch {
	uint64_t start_ns, duration_ns;
	uint64_t pace_ns; /* the stream's usual interval, or UNKNOWN */
	bool ended;

	/* The stream that it is reported for, which is also the first of all that it froze. */
	bool on_display;
	int32_t device;
	struct actor own; /* the thread that makes the stream's frames */
	struct stream_gap streams[HITCH_STREAMS_MAX];
	unsigned int stream_count;

	enum cause cause;
	enum step_state state; /* the one that most of the cause's time was spent in */
	uint64_t cause_ns;
	bool is_mixed; /* no one cause and program explains half of the time beyond the pace */
	struct actor culprit; /* nobody, unless one program took most of the excess */
	struct actor waiter; /* who was in that state; for a wait for a CPU, not the culprit */
	struct command command; /* the longest wait for the host; its type is 0 if there was none */
	const char *doubt; /* why the cause or the side to blame is not known; or NULL */
	char function[sizeof(((struct event_held *)0)->function)]; /* where it was blocked */
	bool software_rendering; /* threads of llvmpipe did the computing */
	uint32_t host_refresh_hz; /* if each wait for the host ended at its next refresh; else 0 */

	/* These cover the gap, or as much of it as was looked at, in time order. */
	struct hitch_step path[HITCH_STEPS_MAX];
	unsigned int step_count;

	uint64_t serial; /* an unended hitch is reported again and again, with the same one */
	uint64_t reported_ns; /* how long it was when it was last reported as ended; or 0 */
};

/* The longest hitches since the start, and any that has not ended; the longest first. */
struct hitch_list {
	struct hitch *items[HITCHES_KEPT + HITCHES_OPEN_MAX + 1];
	unsigned int count;
};

/* A run of frames that each took too long, and not because the program chose to wait. */
struct slow_frames {
	uint64_t since_ns, frames, total_ns;
	uint64_t cause_ns[CAUSE_COUNT + 1];
	bool device_does_3d; /* if not, all drawing is in software */
};

static inline uint64_t hitch_end_ns(const struct hitch *hitch)
{
	return hitch->start_ns + hitch->duration_ns;
}

static inline bool hitch_in_focus(const struct hitch *hitch, const struct tasks *tasks)
{
	return tasks_in_focus(tasks, hitch->own.process) ||
	       tasks_in_focus(tasks, hitch->waiter.process) ||
	       tasks_in_focus(tasks, hitch->culprit.process) ||
	       tasks_in_focus(tasks, hitch->command.behind.owner);
}

/* A recording knows our threads only by their names, which all begin the same way. */
#define MONITOR_NAME "vgpumon"
#define MONITOR_ADVICE                                                                            \
	"That is the monitor itself, so these waits end when it stops. Its work is brief unless " \
	"the guest's CPUs are emulated or the host is short of CPU. Use --quiet, a longer "       \
	"--interval or --no-sched."

static inline bool is_monitor(const struct who *task)
{
	return !strncmp(task->name, MONITOR_NAME, strlen(MONITOR_NAME));
}

const char *cause_name(enum cause cause);
enum side hitch_side(const struct hitch *hitch);
