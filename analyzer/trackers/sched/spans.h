/*
 * The history of every thread's states, in one ring of fixed size. Each thread keeps its newest
 * span itself, so the ring can only lose the past of a thread, never its present.
 */
#pragma once

#include "shared/event.h"
#include "shared/util.h"

#define SPANS_MAX 32768
/* A shorter wait for a CPU cannot spoil a frame, so nobody is named for it. */
#define LONG_WAIT_NS NS_PER_MS

/* What ended a sleep. */
enum waker {
	WAKER_UNSEEN, /* the trace does not say */
	WAKER_NOBODY, /* it is still asleep */
	WAKER_TASK, /* span.waker is its tid */
	WAKER_MAYBE, /* either that task, or an interrupt that came while it was running */
	WAKER_REPLY, /* the reply worker; span.waker is task.reply, as the worker had it then */
	WAKER_WORKER, /* a kernel worker that was doing no GPU work, as for a terminal's input */
	WAKER_INTERRUPT,
	WAKER_DISK,
};

/* In place of the tid of the task that had the CPU during a wait. */
enum {
	HOLDER_SEVERAL = 0, /* no task had it for most of the time, or the wait was short */
	HOLDER_WENT_IDLE = -1, /* the CPU went idle rather than run the thread */
	HOLDER_NONE = -2, /* the CPU was not traced, or was idle and never answered */
};

/* A thread leaves its CPU, sleeps, waits for a CPU, and then runs until its next span begins. */
struct span {
	uint64_t left_ns, woken_ns, arrived_ns; /* woken_ns is left_ns if it stayed runnable */
	uint64_t memory_ns; /* how much of its running went on reclaim, compaction or swap-in */
	uint32_t previous; /* the number of the thread's span before this one */
	uint32_t waker;
	int32_t holder;
	/* Brief repeats of this sleep and wait, which lie within the time that it ran. */
	uint32_t repeat_sleep_ns, repeat_wait_ns;
	uint8_t end_state; /* enum end_state: how it left */
	uint8_t waker_kind; /* enum waker */
	bool after_gpu_work; /* it had queued a GPU command in the stay that it left */
	bool in_memory; /* it left in the middle of reclaim, compaction or swap-in */
};

struct spans {
	struct span *ring;
	uint32_t count;
};

void spans_init(struct spans *spans);
void spans_exit(struct spans *spans);

/*
 * Makes @span the thread's @newest. Two threads that wake each other without pause would fill the
 * ring in a tenth of a second, so a brief absence like the last one only adds to that one's sums.
 */
static inline void spans_add(struct spans *spans, struct span *newest, const struct span *span)
{
	bool repeats =
		span->woken_ns == span->left_ns ||
		(span->end_state == newest->end_state && span->waker == newest->waker &&
		 span->waker_kind == newest->waker_kind && span->in_memory == newest->in_memory);

	if (repeats && span->arrived_ns - span->left_ns < LONG_WAIT_NS &&
	    span->arrived_ns - newest->arrived_ns < 16 * NS_PER_MS) {
		newest->repeat_sleep_ns += (uint32_t)(span->woken_ns - span->left_ns);
		newest->repeat_wait_ns += (uint32_t)(span->arrived_ns - span->woken_ns);
		return;
	}
	spans->ring[++spans->count % SPANS_MAX] = *newest;
	*newest = *span;
	newest->previous = spans->count;
}

/* The same thread's span before @span; NULL if there is none, or the ring has lost it. */
const struct span *spans_before(const struct spans *spans, const struct span *span);
/* The thread's longest recent wait that began at @since_ns or later, if it took LONG_WAIT_NS. */
const struct span *spans_long_wait(const struct spans *spans, const struct span *newest,
				   uint64_t since_ns);

static inline uint64_t span_wait_ns(const struct span *span)
{
	return span->arrived_ns - span->woken_ns;
}
