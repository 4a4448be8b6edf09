#include "analyzer/trackers/pairing.h"

#include <stdlib.h>

/*
 * After a loss, replies to commands that we never saw would shift every pair made by order, so such
 * pairing stops until the queue has been quiet for QUIET_NS. On a queue that is never quiet it
 * resumes after RESYNC_MAX_NS anyway, and latencies read too short until the queue first empties.
 */
#define QUIET_NS (5 * NS_PER_MS)
#define RESYNC_MAX_NS (2 * NS_PER_S)
/* A seqno that falls back by more than this is a driver restart, not an event out of order. */
#define SEQNO_REORDER_MAX 1024
/* Without indirect descriptors a command takes two, or three with a payload. */
#define DESCRIPTORS_USUAL_MAX 3
#define RING_SIZE_MAX 32768
#define CLOCK_SKEW_MAX_NS NS_PER_S

static void remove_pending(struct pairing *pairing, struct pending *pending)
{
	if (pending->keyed)
		HASH_DELETE(hh, pairing->by_key, pending);
	DL_DELETE(pairing->lists[pending->list], pending);
	pairing->in_flight -= pending->list != PENDING_DETACHED;
	pairing->count--;
	free(pending);
}

static void abandon(struct pairing *pairing, struct pending *pending)
{
	pairing->abandoned(pairing->context, &pending->command);
	remove_pending(pairing, pending);
}

static void write_off(struct pairing *pairing, struct pending *pending)
{
	pairing->anomalies->commands_written_off++;
	abandon(pairing, pending);
}

/* A command with no key is written off instead, since it loses its place in the order. */
static void detach(struct pairing *pairing, struct pending *pending, uint64_t returned_ns)
{
	if (!pending->keyed) {
		write_off(pairing, pending);
		return;
	}
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is on that list */
	DL_DELETE(pairing->lists[pending->list], pending);
	DL_APPEND(pairing->lists[PENDING_DETACHED], pending);
	pending->list = PENDING_DETACHED;
	pending->returned_ns = returned_ns;
	pairing->in_flight--;
}

static struct pending *first_in_flight(const struct pairing *pairing)
{
	struct pending *unfenced = pairing->lists[PENDING_UNFENCED];

	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a freed one has left its list */
	return unfenced ? unfenced : pairing->lists[PENDING_FENCED];
}

void pairing_invalidate(struct pairing *pairing, uint64_t until_ns)
{
	while (pairing->in_flight)
		detach(pairing, first_in_flight(pairing), 0);
	pairing->loss_end_ns = MAX(pairing->loss_end_ns, until_ns);
	pairing->full_since_ns = 0;
	pairing->last_was_queue = false;
	pairing->order_broken = true;
}

void pairing_clear(struct pairing *pairing)
{
	for (int list = 0; list < PENDING_LISTS; list++)
		while (pairing->lists[list])
			remove_pending(pairing, pairing->lists[list]);
}

/*
 * Without seqno, a restart shows only at the new driver's first fence, so unfenced commands may
 * already be the new driver's and are kept. Old ones are dropped when that fence is answered.
 */
void pairing_restart(struct pairing *pairing)
{
	for (int list = PENDING_LISTS - 1; list >= 0; list--)
		while (pairing->lists[list] && pairing->lists[list]->keyed)
			write_off(pairing, pairing->lists[list]);
	pairing->has_next = pairing->last_was_queue = pairing->ring_size_known = false;
	pairing->full_since_ns = pairing->last_fence_id = pairing->unmatched_count = 0;
	pairing->ring_size = pairing->min_descriptors = 0;
}

enum pairing_sequence pairing_follow(struct pairing *pairing, const struct event *event)
{
	const struct event_gpu *gpu = &event->gpu;
	int32_t ahead = (int32_t)(gpu->seqno - pairing->next_seqno);

	if (pairing->mode != PAIRING_EXACT)
		return gpu->fence_id == 1 && pairing->last_fence_id ? SEQUENCE_RESTARTED :
								      SEQUENCE_NEXT;
	if (!pairing->has_next || !ahead)
		return SEQUENCE_NEXT;
	if (gpu->seqno == 1 || ahead < -SEQNO_REORDER_MAX ||
	    (ahead < 0 && pairing->last_event_ns < pairing->loss_end_ns))
		return SEQUENCE_RESTARTED;
	pairing->anomalies->seqnos_missing += (uint32_t)MAX(ahead, 0);
	return SEQUENCE_SKIPPED;
}

/*
 * No event gives the ring's size, but it is a power of two no smaller than the largest num_free,
 * and is exact once the queue has been seen empty. The descriptors in use then limit how many
 * commands the host can hold. If more are in flight, the oldest of them have come back.
 */
static void read_ring(struct pairing *pairing, const struct event *event)
{
	bool queued = event->kind == EVENT_GPU_QUEUE;
	uint32_t free = MIN(event->gpu.num_free, RING_SIZE_MAX);

	if (queued && pairing->last_was_queue && free < pairing->free &&
	    pairing->free - free <= DESCRIPTORS_USUAL_MAX)
		pairing->min_descriptors = MIN(pairing->min_descriptors ? pairing->min_descriptors :
									  DESCRIPTORS_USUAL_MAX,
					       pairing->free - free);
	pairing->last_was_queue = queued;
	pairing->free = free;
	if (free >= MAX(pairing->min_descriptors, 1))
		pairing->full_since_ns = 0;
	else if (!pairing->full_since_ns || !queued)
		pairing->full_since_ns = event->time_ns;

	pairing->ring_size = MAX(pairing->ring_size, 1);
	while (pairing->ring_size < free + queued)
		pairing->ring_size *= 2;
	while (pairing->ring_size_known && pairing->in_flight > pairing->ring_size - free - queued)
		detach(pairing, first_in_flight(pairing), queued ? 0 : event->time_ns);
}

static void resync_order(struct pairing *pairing, uint64_t now_ns)
{
	uint64_t quiet_since_ns = MAX(pairing->last_event_ns, pairing->loss_end_ns);

	if ((!pairing->lists[PENDING_UNFENCED] && now_ns >= quiet_since_ns + QUIET_NS) ||
	    now_ns >= pairing->loss_end_ns + RESYNC_MAX_NS)
		pairing->order_broken = false;
}

static struct pending *find(const struct pairing *pairing, uint64_t key)
{
	struct pending *pending;

	HASH_FIND(hh, pairing->by_key, &key, sizeof(key), pending);
	return pending;
}

static void note_unmatched(struct pairing *pairing, const struct event *event)
{
	uint64_t at = pairing->unmatched_count++ % PAIRING_UNMATCHED;

	pairing->unmatched[at].key =
		pairing->mode == PAIRING_EXACT ? event->gpu.seqno : event->gpu.fence_id;
	pairing->unmatched[at].time_ns = event->time_ns;
}

/* Where the CPUs' clocks differ, a reply can seem to come before its command. */
static bool was_answered(const struct pairing *pairing, const struct pending *pending)
{
	for (uint64_t i = 0; pending->keyed && i < MIN(pairing->unmatched_count, PAIRING_UNMATCHED);
	     i++)
		if (pairing->unmatched[i].key == pending->key &&
		    pending->command.queued_ns - pairing->unmatched[i].time_ns < CLOCK_SKEW_MAX_NS)
			return true;
	return false;
}

static void insert(struct pairing *pairing, const struct command *command)
{
	struct pending *pending = memory_zeroed(1, sizeof(*pending)), *old;

	pending->command = *command;
	pending->list = command_is_fenced(command) ? PENDING_FENCED : PENDING_UNFENCED;
	pending->keyed = pairing->mode == PAIRING_EXACT || command_is_fenced(command);
	pending->key = pairing->mode == PAIRING_EXACT ? command->seqno : command->fence_id;
	old = pending->keyed ? find(pairing, pending->key) : NULL;
	if (old)
		write_off(pairing, old);
	if (pairing->count == PAIRING_MAX) {
		old = pairing->lists[PENDING_DETACHED];
		abandon(pairing, old ? old : first_in_flight(pairing));
		pairing->anomalies->commands_evicted++;
	}
	if (pending->keyed)
		HASH_ADD(hh, pairing->by_key, key, sizeof(pending->key), pending);
	DL_APPEND(pairing->lists[pending->list], pending);
	pairing->count++;
	pairing->in_flight++;
	if (was_answered(pairing, pending))
		write_off(pairing, pending);
	else if (command->queued_ns < pairing->loss_end_ns)
		detach(pairing, pending, 0);
}

void pairing_queue(struct pairing *pairing, const struct event *event,
		   const struct command *command)
{
	switch (pairing->mode) {
	case PAIRING_NONE:
		pairing->abandoned(pairing->context, command);
		return;
	case PAIRING_EXACT:
		pairing->has_next = true;
		pairing->next_seqno = event->gpu.seqno + 1;
		read_ring(pairing, event);
		break;
	case PAIRING_INFERRED:
		if (command_is_fenced(command))
			pairing->last_fence_id = command->fence_id;
		else
			pairing->last_unfenced_ns = event->time_ns;
		resync_order(pairing, event->time_ns);
		break;
	}
	insert(pairing, command);
	pairing->last_event_ns = event->time_ns;
}

static struct pending *find_by_order(struct pairing *pairing, uint32_t reply)
{
	struct pending *pending;

	DL_FOREACH(pairing->lists[PENDING_UNFENCED], pending)
		if (gpu_reply_fits(reply, pending->command.type))
			break;
	return pending;
}

/* Hosts work in order and answer an unfenced command at once, so earlier ones have come back. */
static void detach_earlier(struct pairing *pairing, const struct pending *answered)
{
	struct pending *oldest;

	while ((oldest = pairing->lists[PENDING_UNFENCED]) && oldest != answered &&
	       /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a freed one has left its list */
	       oldest->command.queued_ns < answered->command.queued_ns)
		detach(pairing, oldest, 0);
}

bool pairing_reply(struct pairing *pairing, const struct event *event, struct pending *answered)
{
	const struct event_gpu *gpu = &event->gpu;
	struct pending *pending = NULL;
	bool found = false;

	if (pairing->mode == PAIRING_EXACT)
		pending = find(pairing, gpu->seqno);
	else if (gpu->flags & GPU_FLAG_FENCE)
		pending = find(pairing, gpu->fence_id);
	else if (pairing->mode == PAIRING_INFERRED)
		pending = find_by_order(pairing, gpu->type);

	if (pending && !pending->keyed && pairing->order_broken) {
		write_off(pairing, pending);
	} else if (pending) {
		found = true;
		*answered = *pending;
		pairing->newest_answered_ns =
			MAX(pairing->newest_answered_ns, pending->command.queued_ns);
		detach_earlier(pairing, pending);
		/* Every unfenced command came before this fence, so all have been answered. */
		if (pending->command.queued_ns >= pairing->loss_end_ns &&
		    pending->command.queued_ns > pairing->last_unfenced_ns)
			pairing->order_broken = false;
		pairing->ring_size_known |=
			pending->list != PENDING_DETACHED && pairing->in_flight == 1;
		remove_pending(pairing, pending);
	} else if (pairing->mode == PAIRING_EXACT || (gpu->flags & GPU_FLAG_FENCE)) {
		note_unmatched(pairing, event);
	}
	if (pairing->mode == PAIRING_EXACT)
		read_ring(pairing, event);
	pairing->last_event_ns = pairing->last_reply_ns = event->time_ns;
	return found;
}

const struct command *pairing_oldest(const struct pairing *pairing, bool prompt)
{
	const struct pending *unfenced = pairing->lists[PENDING_UNFENCED], *fenced;

	DL_FOREACH(pairing->lists[PENDING_FENCED], fenced)
		if (!prompt || !command_may_linger(&fenced->command))
			break;
	if (fenced && (!unfenced || fenced->command.queued_ns < unfenced->command.queued_ns))
		return &fenced->command;
	return unfenced ? &unfenced->command : NULL;
}

struct who pairing_main_owner(const struct pairing *pairing, uint32_t *count)
{
	struct {
		struct who who;
		uint32_t count;
	} owners[16] = { 0 }, *best = owners;
	const struct pending *pending;

	for (int list = 0; list < PENDING_LISTS; list++) {
		DL_FOREACH(pairing->lists[list], pending) {
			size_t i = 0;

			while (i < ARRAY_SIZE(owners) && owners[i].count &&
			       owners[i].who.id != pending->command.owner.id)
				i++;
			if (i == ARRAY_SIZE(owners) ||
			    (list == PENDING_DETACHED && !pending->returned_ns))
				continue;
			owners[i].who = pending->command.owner;
			if (++owners[i].count > best->count)
				best = &owners[i];
		}
	}
	*count = best->count;
	return best->who;
}
