#include "analyzer/trackers/gpu/pairing.h"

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
/* Events of two CPUs that are further apart than this, in time or in seqno, are in their order. */
#define REORDER_NS NS_PER_MS
#define REORDER_COMMANDS 4
/* Once replies have been missing, this many must be seen before a silence counts again. */
#define REPLIES_TO_TRUST 64
/* A cross-domain context has at most two fences open: one parked, and one for a query. */
#define CROSS_DOMAIN_FENCES_MAX 2

/* Keeps the counts as @pending, which is not detached, joins (1) or leaves (-1) the lists. */
static void count_attached(struct pairing *pairing, const struct pending *pending, int change)
{
	pairing->attached += change;
	pairing->parked += pending->command.may_park ? change : 0;
	if (change < 0 && pairing->returned)
		pairing->returned--;
	pairing->in_flight = pairing->attached - pairing->returned;
}

static void remove_pending(struct pairing *pairing, struct pending *pending)
{
	if (pending->keyed)
		HASH_DELETE(hh, pairing->by_key, pending);
	DL_DELETE(pairing->lists[pending->list], pending);
	if (pending->list != PENDING_DETACHED)
		count_attached(pairing, pending, -1);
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
static void detach(struct pairing *pairing, struct pending *pending)
{
	if (!pending->keyed) {
		write_off(pairing, pending);
		return;
	}
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is on that list */
	DL_DELETE(pairing->lists[pending->list], pending);
	DL_APPEND(pairing->lists[PENDING_DETACHED], pending);
	pending->list = PENDING_DETACHED;
	count_attached(pairing, pending, -1);
}

static struct pending *first_in_flight(const struct pairing *pairing)
{
	struct pending *unfenced = pairing->lists[PENDING_UNFENCED];

	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a freed one has left its list */
	return unfenced ? unfenced : pairing->lists[PENDING_FENCED];
}

static void detach_all(struct pairing *pairing)
{
	while (pairing->attached)
		detach(pairing, first_in_flight(pairing));
	pairing->returned_since_ns = pairing->batch_ns = pairing->reclaim_ns = 0;
	pairing->batch_overdue = false;
}

static void note_missing_replies(struct pairing *pairing)
{
	const struct pending *unfenced = pairing->lists[PENDING_UNFENCED];
	const struct pending *fenced = pairing->lists[PENDING_FENCED];
	uint64_t since_ns = pairing->last_event_ns;

	/* NOLINTBEGIN(clang-analyzer-unix.Malloc): a freed one has left its list */
	if (unfenced)
		since_ns = MIN(since_ns, unfenced->command.queued_ns);
	if (fenced)
		since_ns = MIN(since_ns, fenced->command.queued_ns);
	/* NOLINTEND(clang-analyzer-unix.Malloc) */
	pairing->missing_since_ns = MAX(since_ns, 1);
	pairing->replies_until_trusted = REPLIES_TO_TRUST;
}

void pairing_invalidate(struct pairing *pairing, uint64_t until_ns)
{
	detach_all(pairing);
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

	/* The driver numbers its fences from 1, in the order of their commands. */
	if (pairing->mode != PAIRING_EXACT) {
		if (!pairing->last_fence_id || !(gpu->flags & GPU_FLAG_FENCE))
			return SEQUENCE_NEXT;
		if (gpu->fence_id == 1)
			return SEQUENCE_RESTARTED;
		return gpu->fence_id > pairing->last_fence_id + 1 &&
				       pairing->last_fenced_ns >= pairing->loss_end_ns ?
			       SEQUENCE_SKIPPED :
			       SEQUENCE_NEXT;
	}
	if (!pairing->has_next || !ahead)
		return SEQUENCE_NEXT;
	if (gpu->seqno == 1 || ahead < -SEQNO_REORDER_MAX ||
	    (ahead < 0 && pairing->last_event_ns < pairing->loss_end_ns))
		return SEQUENCE_RESTARTED;
	pairing->anomalies->seqnos_missing += (uint32_t)MAX(ahead, 0);
	return SEQUENCE_SKIPPED;
}

/*
 * Without seqno, the first reply of a trace is either a slow one, or the first to be recorded. It
 * can be the second only if it would be a prompt answer to the newest command, and the guest has
 * meanwhile gone on from an older frame or fence as if that had been answered.
 */
static bool earlier_replies_may_be_missing(const struct pairing *pairing, uint64_t now_ns)
{
	const struct pending *pending;

	for (int list = 0; list < PENDING_DETACHED && now_ns - pairing->last_queue_ns <= PROMPT_NS;
	     list++)
		DL_FOREACH(pairing->lists[list], pending)
			if (now_ns - pending->command.queued_ns > PROMPT_NS &&
			    (list == PENDING_FENCED || pending->command.type == GPU_RESOURCE_FLUSH))
				return true;
	return false;
}

bool pairing_reply_skips(const struct pairing *pairing, const struct event *event)
{
	if (pairing->mode == PAIRING_INFERRED)
		return !pairing->replies_recorded &&
		       earlier_replies_may_be_missing(pairing, event->time_ns);
	return pairing->has_next &&
	       (int32_t)(event->gpu.seqno - pairing->next_seqno) >= REORDER_COMMANDS;
}

/*
 * If two queue events in a row show no fall in free descriptors, the reply worker has taken a batch
 * off the ring between them. It traces that batch's replies before it takes the next.
 */
static void check_reclaim(struct pairing *pairing, const struct event *event)
{
	if (pairing->last_was_queue && event->gpu.num_free >= pairing->free &&
	    pairing->last_event_ns >= pairing->loss_end_ns) {
		if (pairing->reclaim_ns > pairing->last_reply_ns) {
			note_missing_replies(pairing);
			detach_all(pairing);
		}
		pairing->reclaim_ns = event->time_ns;
	}
}

/*
 * No event gives the ring's size, but it is a power of two no smaller than the largest num_free,
 * and is exact once the queue has been seen empty. The descriptors in use then limit how many
 * commands the host can hold. If more are attached, the rest have come back.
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
	pairing->full_since_ns = free < MAX(pairing->min_descriptors, 1) ? event->time_ns : 0;

	pairing->ring_size = MAX(pairing->ring_size, 1);
	while (pairing->ring_size < free + queued)
		pairing->ring_size *= 2;
	if (pairing->ring_size_known)
		pairing->returned =
			(uint32_t)excess(pairing->attached, pairing->ring_size - free - queued);
	pairing->in_flight = pairing->attached - pairing->returned;
	if (!pairing->returned) {
		pairing->returned_since_ns = pairing->batch_ns = 0;
		pairing->batch_overdue = false;
		return;
	}
	if (!pairing->returned_since_ns)
		pairing->returned_since_ns = event->time_ns;
	if (!queued && !pairing->batch_ns)
		pairing->batch_ns = event->time_ns;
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
	count_attached(pairing, pending, 1);
	if (was_answered(pairing, pending))
		write_off(pairing, pending);
	else if (command->queued_ns < pairing->loss_end_ns)
		detach(pairing, pending);
}

/* A context of unknown kind that has more fences open than cross-domain would is doing work. */
static void check_parking(struct pairing *pairing, struct command *command)
{
	struct pending *pending;
	unsigned int open = 1;

	DL_FOREACH(pairing->lists[PENDING_FENCED], pending) {
		if (pending->command.context != command->context ||
		    !command_has_ring_fence(&pending->command))
			continue;
		if (!pending->command.may_park) {
			command->may_park = false;
			return;
		}
		open++;
	}
	if (open <= CROSS_DOMAIN_FENCES_MAX)
		return;
	command->may_park = false;
	DL_FOREACH(pairing->lists[PENDING_FENCED], pending) {
		if (pending->command.context == command->context && pending->command.may_park) {
			pending->command.may_park = false;
			pairing->parked--;
		}
	}
}

void pairing_queue(struct pairing *pairing, const struct event *event, struct command *command)
{
	if (command->may_park && !command_is_parked(command))
		check_parking(pairing, command);
	switch (pairing->mode) {
	case PAIRING_NONE:
		pairing->abandoned(pairing->context, command);
		return;
	case PAIRING_EXACT:
		pairing->has_next = true;
		pairing->next_seqno = event->gpu.seqno + 1;
		check_reclaim(pairing, event);
		read_ring(pairing, event);
		break;
	case PAIRING_INFERRED:
		if (command_is_fenced(command)) {
			pairing->last_fence_id = command->fence_id;
			pairing->last_fenced_ns = event->time_ns;
		} else {
			pairing->last_unfenced_ns = event->time_ns;
		}
		resync_order(pairing, event->time_ns);
		break;
	}
	insert(pairing, command);
	pairing->last_event_ns = pairing->last_queue_ns = event->time_ns;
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
static void detach_earlier(struct pairing *pairing, uint64_t queued_ns)
{
	struct pending *oldest;

	while ((oldest = pairing->lists[PENDING_UNFENCED]) &&
	       /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a freed one has left its list */
	       oldest->command.queued_ns < queued_ns) {
		if (pairing->mode == PAIRING_EXACT ? pairing->returned : !pairing->order_broken)
			note_missing_replies(pairing);
		detach(pairing, oldest);
	}
}

/*
 * A command that was queued after a batch left the ring belongs to a later batch. If it is answered
 * first, that batch's replies are missing. Events that are close in time may only be out of order,
 * so for those it has to happen twice.
 */
static void check_batch_ended(struct pairing *pairing, uint64_t queued_ns, uint64_t now_ns)
{
	if (!pairing->returned || queued_ns < pairing->returned_since_ns ||
	    pairing->returned_since_ns == now_ns)
		return;
	if (pairing->batch_overdue || queued_ns > pairing->last_reply_ns + REORDER_NS) {
		note_missing_replies(pairing);
		detach_all(pairing);
	} else {
		pairing->batch_overdue = true;
		pairing->returned_since_ns = now_ns;
	}
}

bool pairing_reply(struct pairing *pairing, const struct event *event, struct pending *answered)
{
	const struct event_gpu *gpu = &event->gpu;
	uint32_t returned = pairing->returned;
	uint64_t batch_ns = pairing->batch_ns;
	struct pending *pending = NULL;
	bool found = false;

	pairing->replies_recorded = true;
	pairing->replies_until_trusted -= pairing->replies_until_trusted > 0;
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
		/* Every unfenced command came before this fence, so all have been answered. */
		if (pending->command.queued_ns >= pairing->loss_end_ns &&
		    pending->command.queued_ns > pairing->last_unfenced_ns)
			pairing->order_broken = false;
		pairing->ring_size_known |= pending->list != PENDING_DETACHED &&
					    pairing->attached <= pairing->parked + 1;
		remove_pending(pairing, pending);
	} else if (pairing->mode == PAIRING_EXACT || (gpu->flags & GPU_FLAG_FENCE)) {
		note_unmatched(pairing, event);
	}
	if (pairing->mode == PAIRING_EXACT)
		read_ring(pairing, event);
	if (found) {
		answered->returned_ns = pairing->returned < returned ? batch_ns : 0;
		check_batch_ended(pairing, answered->command.queued_ns, event->time_ns);
		detach_earlier(pairing, answered->command.queued_ns);
	}
	pairing->last_event_ns = pairing->last_reply_ns = event->time_ns;
	return found;
}

const struct command *pairing_oldest(const struct pairing *pairing, bool prompt)
{
	const struct pending *unfenced = pairing->lists[PENDING_UNFENCED], *fenced;
	uint32_t returned = pairing->returned;

	/* Which ones have come back is a guess: the oldest, and unfenced ones first. */
	for (; unfenced && returned; returned--)
		unfenced = unfenced->next;
	DL_FOREACH(pairing->lists[PENDING_FENCED], fenced) {
		const struct command *command = &fenced->command;

		if (returned && !command->may_park)
			returned--;
		else if (!prompt || !command_has_ring_fence(command) ||
			 (!command->may_park && command->queued_ns >= pairing->newest_answered_ns))
			break;
	}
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

	for (int list = 0; list < PENDING_DETACHED; list++) {
		DL_FOREACH(pairing->lists[list], pending) {
			size_t i = 0;

			while (i < ARRAY_SIZE(owners) && owners[i].count &&
			       owners[i].who.id != pending->command.owner.id)
				i++;
			if (i == ARRAY_SIZE(owners) || pending->command.may_park)
				continue;
			owners[i].who = pending->command.owner;
			if (++owners[i].count > best->count)
				best = &owners[i];
		}
	}
	*count = best->count;
	return best->who;
}
