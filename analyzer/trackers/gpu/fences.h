/*
 * Which threads wait for a virtio-gpu fence, from the dma_fence events. Those name no device, and
 * a wait through poll() or a syncobj has none.
 */
#pragma once

#include "analyzer/trackers/sched/tasks.h"

#define FENCE_WAITS_MAX 64

struct fence_wait {
	struct who thread;
	uint32_t context, seqno; /* the seqno is the low half of its command's fence id */
	uint64_t since_ns;
	uint64_t ended_ns; /* 0 while it lasts. A wait also ends on a timeout or a signal */
};

struct fences {
	struct fence_wait waits[FENCE_WAITS_MAX]; /* oldest first, and one for each thread */
	unsigned int count;
};

/* Takes FENCE_SIGNAL, FENCE_WAIT and FENCE_WAIT_END. */
void fences_note(struct fences *fences, struct tasks *tasks, const struct event *event);
/* The command with that fence has been answered. */
void fences_answered(struct fences *fences, uint64_t fence_id);
/* The wait that thread @tid is in now, or NULL. */
const struct fence_wait *fences_find_wait(const struct fences *fences, int32_t tid);
/* The longest present wait for that fence, or NULL. */
const struct fence_wait *fences_find_waiter(const struct fences *fences, uint64_t fence_id);

/* Is @task in an ordinary sleep, from which a message would wake it? It may be NULL. */
static inline bool fences_is_listening(const struct fences *fences, const struct task *task)
{
	return task && task->state == TASK_ASLEEP && task->end_state == END_SLEEPING &&
	       !fences_find_wait(fences, task->tid);
}
