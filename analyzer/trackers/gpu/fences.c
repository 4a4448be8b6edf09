#include "analyzer/trackers/gpu/fences.h"

/* A thread that waits for the same fence again within this time has never really stopped. */
#define RETRY_NS (10 * NS_PER_MS)

static void remove_at(struct fences *fences, unsigned int at)
{
	fences->count--;
	memmove(fences->waits + at, fences->waits + at + 1,
		(fences->count - at) * sizeof(fences->waits[0]));
}

static unsigned int find(const struct fences *fences, int32_t tid)
{
	unsigned int at = 0;

	while (at < fences->count && fences->waits[at].thread.id != tid)
		at++;
	return at;
}

static void make_room(struct fences *fences, struct anomalies *anomalies)
{
	unsigned int at = 0;

	while (at < fences->count && !fences->waits[at].ended_ns)
		at++;
	/* The oldest waits are the ones that may be hangs, so the newest goes. */
	anomalies->fence_waits_evicted += at == fences->count;
	remove_at(fences, MIN(at, fences->count - 1));
}

static void begin_wait(struct fences *fences, struct tasks *tasks, const struct event *event)
{
	const struct event_fence *fence = &event->fence;
	unsigned int at = find(fences, event->tid);

	if (at < fences->count) {
		struct fence_wait *last = &fences->waits[at];

		if (last->context == fence->context && last->seqno == fence->seqno &&
		    event->time_ns - last->ended_ns < RETRY_NS) {
			last->ended_ns = 0;
			return;
		}
		remove_at(fences, at);
	}
	/* A CRTC's fences have this driver's name too, and the host has no part in them. */
	if (!event->tid || strcmp(fence->driver, "virtio_gpu") != 0 ||
	    strcmp(fence->timeline, "controlq") != 0)
		return;
	if (fences->count == FENCE_WAITS_MAX)
		make_room(fences, tasks->anomalies);
	fences->waits[fences->count++] =
		(struct fence_wait){ .thread = task_who(tasks_get(tasks, event->tid)),
				     .context = fence->context,
				     .seqno = fence->seqno,
				     .since_ns = event->time_ns };
}

void fences_note(struct fences *fences, struct tasks *tasks, const struct event *event)
{
	unsigned int at = find(fences, event->tid);

	if (event->kind == EVENT_FENCE_WAIT) {
		begin_wait(fences, tasks, event);
	} else if (event->kind == EVENT_FENCE_WAIT_END) {
		if (at < fences->count)
			fences->waits[at].ended_ns = event->time_ns;
	} else {
		/* Signalling a fence signals the older ones of its context too. */
		for (at = fences->count; at--;)
			if (fences->waits[at].context == event->fence.context &&
			    (int32_t)(event->fence.seqno - fences->waits[at].seqno) >= 0)
				remove_at(fences, at);
	}
}

void fences_answered(struct fences *fences, uint64_t fence_id)
{
	for (unsigned int at = fences->count; at--;)
		if (fences->waits[at].seqno == (uint32_t)fence_id)
			remove_at(fences, at);
}

const struct fence_wait *fences_find_wait(const struct fences *fences, int32_t tid)
{
	unsigned int at = find(fences, tid);

	return at < fences->count && !fences->waits[at].ended_ns ? &fences->waits[at] : NULL;
}

const struct fence_wait *fences_find_waiter(const struct fences *fences, uint64_t fence_id)
{
	for (const struct fence_wait *at = fences->waits; at < fences->waits + fences->count; at++)
		if (at->seqno == (uint32_t)fence_id && !at->ended_ns)
			return at;
	return NULL;
}
