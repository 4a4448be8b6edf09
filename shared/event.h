/*
 * An event is all that passes from the collector to the analyzer. It is a small value with no
 * pointers. Every char array in it is terminated, and may hold any bytes that a task chose.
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

/* The kernel's thread that moves tasks off a CPU, and runs last on one that goes offline. */
static inline bool name_is_stopper(const char name[TASK_NAME_SIZE])
{
	return !memcmp(name, "migration/", strlen("migration/"));
}

/* The kernel's events come first, and then our facts. collector/events/schema.c says how each is
 * read. */
enum event_kind {
	EVENT_OTHER, /* of no interest, but a sign that its CPU was running */
	EVENT_SWITCH, /* sched_switch */
	EVENT_WAKING, /* sched_waking, sched_wakeup_new: logged by the waker */
	EVENT_WAKEUP, /* sched_wakeup: logged later, and often not by the waker */
	EVENT_TASK_NEW, /* task_newtask */
	EVENT_TASK_RENAME, /* task_rename */
	EVENT_TASK_EXEC, /* sched_process_exec */
	EVENT_TASK_EXIT, /* sched_process_exit */
	EVENT_GPU_QUEUE, /* virtio_gpu_cmd_queue */
	EVENT_GPU_RESPONSE, /* virtio_gpu_cmd_response */
	EVENT_GPU_BODY, /* cmd_body, our probe */
	EVENT_IRQ, /* irq_handler_entry */
	EVENT_DISK_DONE, /* block_rq_complete */
	EVENT_VBLANK, /* drm_vblank_event */
	EVENT_FENCE_EMIT, /* dma_fence_emit */
	EVENT_FENCE_SIGNAL, /* dma_fence_signaled */
	EVENT_FENCE_WAIT, /* dma_fence_wait_start */
	EVENT_FENCE_WAIT_END, /* dma_fence_wait_end */
	EVENT_MEMORY_BEGIN, /* the running task begins to reclaim, compact or swap in memory */
	EVENT_MEMORY_END,
	EVENT_INPUT, /* input, our probe: a key or a button was pressed */
	EVENT_WORK_QUEUED, /* workqueue_queue_work */
	EVENT_WORK_BEGIN, /* workqueue_execute_start */
	EVENT_LOSS, /* a CPU's buffer overran */

	/* Facts: what a live run learns outside the trace. A recording keeps them as events. */
	EVENT_START,
	EVENT_FIRST_FACT = EVENT_START,
	EVENT_HEARTBEAT, /* the collector has read all events up to here */
	EVENT_LATE, /* the collector's own timer fired late */
	EVENT_GAP, /* tracing was off or disturbed */
	EVENT_STEAL,
	EVENT_THREAD, /* a thread that already existed */
	EVENT_DEVICE,
	EVENT_MASTER, /* the DRM master of a device has changed */
	EVENT_STUCK,
	EVENT_PROBE,
	EVENT_DISPLAY,
	EVENT_FEATURES,
	EVENT_HELD,
	EVENT_THROTTLED,
	EVENT_BLOCKED, /* as HELD, for a thread whose process does not have the device open */
	EVENT_LOCK_WAIT,
	EVENT_INPUT_PROBE, /* as PROBE, for the probe of presses */
	EVENT_STACK_PROBE, /* as PROBE, for the sampling of stacks */
	EVENT_STACKS,
	EVENT_STACK_TEXT,
	EVENT_STACK_FRAME,
	EVENT_KINDS
};

/* A set of kinds is a uint64_t. */
#define EVENT_BIT(kind) (UINT64_C(1) << (kind))
_Static_assert(EVENT_KINDS <= 64, "a set of kinds must fit in 64 bits");

static inline bool kind_is_fact(enum event_kind kind)
{
	return kind >= EVENT_FIRST_FACT;
}

/* Whether the CPU was in an interrupt. If so, the event's tid is only the interrupted task. */
enum irq_context {
	IRQ_UNKNOWN, /* the input does not say */
	IRQ_NONE,
	IRQ_SOFT,
	IRQ_HARD, /* or an NMI */
};

/* From a record's common_flags. */
static inline enum irq_context irq_context_from_flags(unsigned int flags)
{
	const unsigned int hardirq = 0x08, softirq = 0x10, nmi = 0x40;

	return flags & (hardirq | nmi) ? IRQ_HARD : flags & softirq ? IRQ_SOFT : IRQ_NONE;
}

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
	int32_t prio, target_cpu; /* WAKING, WAKEUP */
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

struct event_interrupt {
	int32_t number;
	char name[32]; /* the handler's, such as virtio0-control */
};

struct event_vblank {
	int32_t crtc;
	uint32_t seq;
};

/* Match on context and seqno: new kernels give a signalled fence other names. */
struct event_fence {
	uint32_t context, seqno;
	char driver[16], timeline[16];
};

/* What the input layer was told. A press is type 1 (EV_KEY), value 1. Its code is never read. */
struct event_input {
	uint32_t type;
	int32_t value;
};

/* An item of work for a kernel worker. The id only serves to match its events with each other. */
struct event_work {
	uint64_t id;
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
 * A task that has been asleep in the driver since since_ns, without waking. If tid is 0, it is
 * instead a fence that has had no reply since then.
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

/* The mode that the guest has set. Given at the start, and whenever it changes. */
struct event_display {
	int32_t device;
	uint32_t scanout;
	uint32_t refresh_mhz; /* in thousandths of a hertz */
};

struct event_features {
	uint64_t bits; /* the virtio feature bits that were negotiated */
	uint64_t capsets; /* bit n for capset n, or 0 if unknown */
	int32_t device;
};

/*
 * A thread that has been stopped or blocked since since_ns, without running, and whose process has
 * the device open. It is repeated at each heartbeat for as long as that lasts.
 */
struct event_held {
	uint64_t since_ns;
	int32_t tid, pid;
	char name[TASK_NAME_SIZE];
	char function[46]; /* where it waits in the kernel, or empty */
	uint8_t state; /* END_STOPPED or END_BLOCKED */
	uint8_t master; /* 1 if its process is a DRM master */
};

/* The cgroup of a process that has the device open ran out of CPU quota. */
struct event_throttled {
	uint64_t throttled_ns; /* since the last heartbeat */
	int32_t pid;
};

/*
 * A thread sleeps on a user-space mutex that another thread holds. It is repeated at each heartbeat
 * for as long as that lasts.
 */
struct event_lock_wait {
	int32_t tid, pid, owner_tid;
};

/* Why a thread's stacks are missing, or have fewer names than they might. */
enum stack_failure {
	STACK_COMPLETE,
	STACK_UNSAMPLED, /* the rings have no sample of it */
	STACK_UNMAPPED, /* what its process had mapped is not known */
	STACK_BAD_FILE, /* a file could not be opened, or is not valid ELF */
	STACK_NO_HELPER, /* the helper did not start or did not finish */
	STACK_BUSY, /* too many were waiting to be unwound */
	STACK_FAILURES
};

/*
 * Begins one thread's stacks, which follow at the same time as a tree in depth-first order: for
 * each frame, any STACK_TEXT that differs from the last frame's, and then a STACK_FRAME.
 */
struct event_stacks {
	uint64_t gap_ns; /* the start of the gap that they were taken for */
	uint64_t from_ns, until_ns;
	int32_t tid;
	int32_t waiter_tid; /* the thread whose wait for a mutex led to this one; or tid */
	char name[TASK_NAME_SIZE];
	uint8_t waiting; /* 1 for the stack of a sleeping thread, and 0 for samples */
	uint8_t failure; /* enum stack_failure */
};

enum stack_text {
	STACK_FUNCTION,
	STACK_FILE,
	STACK_BUILD_ID,
	STACK_TEXTS
};

/* Replaces one of the frame's texts from the byte @at on, so a long text takes several facts. */
struct event_stack_text {
	char text[FACT_TEXT_SIZE];
	uint8_t which; /* enum stack_text */
	uint8_t at;
};

struct event_stack_frame {
	uint64_t offset;
	uint32_t samples; /* in which it was the innermost frame */
	uint32_t depth; /* 0 for the outermost */
};

struct event {
	uint64_t time_ns;
	int32_t tid; /* the running task */
	uint16_t cpu; /* below CPUS_MAX; meaningless for facts */
	uint8_t kind; /* enum event_kind */
	uint8_t irq : 7; /* enum irq_context; it fills the byte, which is then written unread */
	bool derived : 1; /* made by the collector, not a record of the input: never counted */
	union {
		struct event_switch sw;
		struct event_task task; /* WAKING, WAKEUP, TASK_*, THREAD */
		struct event_gpu gpu;
		struct event_body body;
		struct event_interrupt interrupt; /* IRQ */
		struct event_vblank vblank;
		struct event_fence fence;
		struct event_input input;
		struct event_work work;
		struct event_span span; /* LOSS, LATE, GAP */
		struct event_start start;
		struct event_heartbeat heartbeat;
		struct event_steal steal;
		struct event_device device;
		struct event_master master;
		struct event_stuck stuck;
		struct event_probe probe; /* PROBE, INPUT_PROBE, STACK_PROBE */
		struct event_display display;
		struct event_features features;
		struct event_held held; /* HELD, BLOCKED */
		struct event_throttled throttled;
		struct event_lock_wait lock_wait;
		struct event_stacks stacks;
		struct event_stack_text stack_text;
		struct event_stack_frame stack_frame;
	};
};

_Static_assert(sizeof(struct event) <= 96, "millions of events are copied, so keep them small");

/* Whether the event shows that the guest was running at its time. */
static inline bool event_from_guest(const struct event *event)
{
	return !kind_is_fact(event->kind);
}
