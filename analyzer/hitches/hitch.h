/* A gap between two frames and what explains it, as a value. docs/definitions.md has the terms. */
#pragma once

#include "analyzer/trackers/gpu/command.h"

#define HITCH_STEPS_MAX 32
#define HITCH_STREAMS_MAX 16

enum cause {
	CAUSE_CPU,
	CAUSE_CPU_WAIT,
	CAUSE_IO,
	CAUSE_MEMORY,
	CAUSE_BLOCKED,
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
	STEP_MEMORY, /* in reclaim, compaction or swap-in */
	STEP_BLOCKED, /* in D, with no sign of a disk */
	STEP_LOCKED, /* asleep on a mutex whose holder is asleep too */
	STEP_THROTTLED, /* by its cgroup's own account */
	STEP_HELD_BACK, /* runnable while its CPU went idle, in a trace that does not tell of quotas
			 */
	STEP_STOPPED,
	STEP_FROZEN, /* by the cgroup freezer */
	STEP_HOST,
	STEP_HOST_PAGE, /* waiting for a page that the host had swapped out */
	STEP_POLLING, /* backing off after a submission, as Venus does */
	STEP_VM_PAUSE,
	STEP_UNSERVED, /* runnable, on a CPU that was idle and did not take it */
	STEP_STOLEN, /* running or runnable, on a CPU that the host had taken */
	/* All the states above are forced on the frame. */
	STEP_UNKNOWN,
	STEP_SLEEPING,
	STEP_STATES
};

extern const struct step_kind {
	const char *name;
	enum cause cause;
	enum side side;
} step_kinds[STEP_STATES];

struct hitch_step {
	uint64_t start_ns, duration_ns;
	enum step_state state;
	uint32_t type; /* of the command, for STEP_HOST */
	struct actor actor, holder; /* the holder had the CPU, for STEP_RUNNABLE; or the mutex */
};

/* One stream's own gap, which may be longer or shorter than the hitch that it is part of. */
struct stream_gap {
	uint32_t id;
	uint64_t start_ns, duration_ns, pace_ns;
};

struct hitch {
	uint64_t start_ns, duration_ns;
	uint64_t pace_ns; /* the stream's usual interval, or UNKNOWN */
	uint64_t serial; /* numbers it, once it is in the store */
	const struct stacks *stacks; /* in which to look up its functions */
	unsigned int presses; /* if not 0, it is the lag of that many presses, and not a stream's */
	bool ended;
	bool unexplained; /* it may be no hitch at all: the evidence is missing */
	bool is_on_time; /* it is no hitch, but a stream's longest frame, which was not late */
	bool is_slow_frame; /* it is no hitch, but one frame of a low frame rate */

	/* The stream that it is reported for, which is also the first of all that it froze. */
	struct stream_gap streams[HITCH_STREAMS_MAX];
	unsigned int stream_count;
	int32_t device;
	struct actor own; /* the thread that makes the stream's frames, or that got the press */
	bool on_display;

	bool is_mixed; /* no one cause and program explains half of the time beyond the pace */
	bool by_monitor; /* the culprit is vgpumon itself */
	bool software_rendering; /* threads of llvmpipe did the computing */
	uint32_t host_refresh_hz; /* if each wait for the host ended at its next refresh; else 0 */
	enum cause cause;
	enum step_state state; /* the one that most of the cause's time was spent in */
	uint64_t cause_ns;
	struct actor culprit; /* nobody, unless one program took most of the excess */
	struct actor waiter; /* who was in that state; for a wait for a CPU, not the culprit */
	struct actor lock_holder; /* of the mutex that the waiter slept on; or nobody */
	struct command command; /* the longest wait for the host; its type is 0 if there was none */
	const char *doubt; /* why the cause or the side to blame is not known; or NULL */

	/* These cover the gap, or as much of it as was looked at, in time order. */
	struct hitch_step path[HITCH_STEPS_MAX];
	unsigned int step_count;
	char function[sizeof(((struct event_held *)0)->function)]; /* where it was blocked */
};

/* A run of frames that each took too long, and not because the program chose to wait. */
struct slow_frames {
	uint64_t since_ns, frames, total_ns;
	uint64_t stacks_ns; /* when its stacks were last asked for */
	uint64_t cause_ns[CAUSE_COUNT + 1];
	bool device_does_3d; /* if not, all drawing is in software */
};

static inline uint64_t hitch_end_ns(const struct hitch *hitch)
{
	return hitch->start_ns + hitch->duration_ns;
}

#define MONITOR_ADVICE                                                                            \
	"That is the monitor itself, so these waits end when it stops. Its work is brief unless " \
	"the guest's CPUs are emulated or the host is short of CPU. Use --quiet, a longer "       \
	"--interval or --no-sched."

const char *cause_name(enum cause cause);
enum side hitch_side(const struct hitch *hitch);
/* Does it concern the program that --process selects? */
bool hitch_in_focus(const struct hitch *hitch, const struct tasks *tasks);
/* Leaves the part from @from_ns to @until_ns. False if there is none. */
bool hitch_cut(struct hitch *hitch, uint64_t from_ns, uint64_t until_ns);
