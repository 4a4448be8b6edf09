/*
 * The one thing that passes from the collector to the analyzer: a small value, with no pointer
 * into the page that it came from. Every char array is terminated, and holds hostile bytes.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define TASK_NAME_SIZE 16
#define FACT_TEXT_SIZE 64
/* A command's words after its 24-byte header: enough for CTX_CREATE's 64-byte name. */
#define BODY_WORDS 18
#define CPUS_MAX 4096
/* The collector refuses later times, so that adding a duration to one cannot overflow. */
#define TIME_MAX_NS (UINT64_C(1) << 62)

static inline bool name_is_worker(const char name[TASK_NAME_SIZE])
{
	return !memcmp(name, "kworker/", strlen("kworker/"));
}

enum event_kind {
	EVENT_OTHER, /* of no interest, but a sign that its CPU was running */
	EVENT_SWITCH, /* sched_switch */
	EVENT_WAKING, /* sched_waking, sched_wakeup, sched_wakeup_new */
	EVENT_TASK_NEW, /* task_newtask */
	EVENT_TASK_RENAME, /* task_rename */
	EVENT_TASK_EXEC, /* sched_process_exec */
	EVENT_TASK_EXIT, /* sched_process_exit */
	EVENT_GPU_QUEUE, /* virtio_gpu_cmd_queue */
	EVENT_GPU_RESPONSE, /* virtio_gpu_cmd_response */
	EVENT_GPU_BODY, /* cmd_body, the probe, in any group */
	EVENT_LOSS, /* a CPU's buffer overran */

	/* Facts from outside the trace. Recordings hold them as events of the system "vgpumon". */
	EVENT_START,
	EVENT_FIRST_FACT = EVENT_START,
	EVENT_HEARTBEAT,
	EVENT_LATE,
	EVENT_GAP,
	EVENT_STEAL,
	EVENT_THREAD,
	EVENT_DEVICE,
	EVENT_MASTER,
	EVENT_STUCK,
	EVENT_PROBE,
	EVENT_KINDS
};

/* What a task was doing when it left its CPU, whatever the kernel's encoding. */
enum end_state {
	END_RUNNABLE, /* R */
	END_PREEMPTED, /* R+ */
	END_SLEEPING, /* S */
	END_BLOCKED, /* D */
	END_IDLE, /* I, P: a kernel thread with nothing to do */
	END_STOPPED, /* T, t */
	END_DEAD, /* X, Z */
	END_STATES
};

struct event_switch {
	char prev_name[TASK_NAME_SIZE], next_name[TASK_NAME_SIZE];
	int32_t prev_tid, next_tid;
	int32_t prev_prio, next_prio;
	uint32_t prev_state; /* enum end_state */
};

/* The task that an event is about; event.tid is the one that was running. */
struct event_task {
	char name[TASK_NAME_SIZE]; /* empty for TASK_EXEC; the new name for TASK_RENAME */
	int32_t tid;
	int32_t prio, target_cpu; /* WAKING */
	int32_t old_tid; /* TASK_EXEC */
	int32_t pid; /* THREAD: its thread group, or 0 if unknown */
	uint64_t clone_flags; /* TASK_NEW */
};

struct event_gpu {
	uint64_t fence_id;
	int32_t device;
	uint32_t queue, type, flags, context;
	uint32_t num_free, seqno; /* both valid only with has_seqno */
	bool has_seqno;
};

struct event_body {
	uint32_t type;
	uint32_t count; /* valid words */
	uint32_t word[BODY_WORDS];
};

/* Something that lasts from the event's own time to until_ns. */
struct event_span {
	uint64_t until_ns;
	uint64_t lost; /* LOSS: how many events, or 0 if the page does not say */
	char reason[FACT_TEXT_SIZE]; /* GAP */
};

struct event_start {
	uint64_t wall_ns; /* CLOCK_REALTIME at the event's time */
	uint32_t cpus;
	uint32_t sched; /* 1 if scheduler events are on */
};

struct event_heartbeat {
	uint64_t lost; /* the rise in the kernel's own loss counters since the last heartbeat */
};

struct event_steal {
	uint64_t steal_ns; /* since this CPU's last such event */
	uint32_t cpu;
};

enum device_change {
	DEVICE_FOUND, /* bound to the driver when monitoring began */
	DEVICE_RESET, /* bound, or unbound and bound again, at some time before until_ns */
	DEVICE_GONE, /* unbound at some time before until_ns */
};

struct event_device {
	uint64_t until_ns;
	int32_t device;
	uint32_t change; /* enum device_change */
};

struct event_master {
	char name[TASK_NAME_SIZE];
	int32_t device;
	int32_t pid; /* 0: there is none now */
};

/*
 * A task that has slept in the driver, without waking, ever since it was first seen there. With no
 * tid, a fence that has stayed unanswered for as long.
 */
struct event_stuck {
	uint64_t since_ns;
	char name[TASK_NAME_SIZE];
	char function[48];
	int32_t tid;
	int32_t device; /* -1 if it cannot be told */
};

struct event_probe {
	uint32_t installed;
	char reason[FACT_TEXT_SIZE]; /* why not */
};

struct event {
	uint64_t time_ns;
	int32_t tid; /* the running task */
	uint16_t cpu; /* below CPUS_MAX; meaningless for facts */
	uint8_t kind; /* enum event_kind */
	bool derived; /* made by the collector, not a record of the input: never counted */
	union {
		struct event_switch sw;
		struct event_task task; /* WAKING, TASK_*, THREAD */
		struct event_gpu gpu;
		struct event_body body;
		struct event_span span; /* LOSS, LATE (our own timer was), GAP (we were blind) */
		struct event_start start;
		struct event_heartbeat heartbeat;
		struct event_steal steal;
		struct event_device device;
		struct event_master master;
		struct event_stuck stuck;
		struct event_probe probe;
	};
};
