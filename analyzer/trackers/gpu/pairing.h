/*
 * One virtqueue's unanswered commands, and which of them each reply belongs to.
 *
 * A command is in flight while the host is thought to hold it. If it was pending when events were
 * lost, or a later command's reply shows that it came back, it is detached: a reply can still be
 * paired with it, but it no longer counts toward the queue's depth and cannot raise a hang.
 *
 * The driver takes a whole batch off the ring before it traces the first reply. The number of free
 * descriptors then shows how many commands have come back, but not which: fences can be overtaken.
 */
#pragma once

#include "analyzer/trackers/gpu/command.h"
#include "shared/hash.h"

#define PAIRING_MAX 4096
#define PAIRING_UNMATCHED 16
/* A command that is answered within this time was neither parked nor part of a hang. */
#define PROMPT_NS (100 * NS_PER_MS)

enum pairing_mode {
	PAIRING_EXACT, /* by seqno */
	PAIRING_INFERRED, /* by fence id, or else by order */
	PAIRING_NONE, /* the kernel traces no reply */
};

enum pending_list {
	PENDING_UNFENCED,
	PENDING_FENCED,
	PENDING_DETACHED,
	PENDING_LISTS
};

struct pending {
	struct command command;
	uint64_t
		returned_ns; /* once answered: when an earlier reply showed it off the ring, or 0 */
	uint64_t key; /* its seqno, or its fence id on kernels without seqno */
	bool keyed; /* false if it has neither, and can only be paired by order */
	enum pending_list list;
	struct pending *prev, *next;
	UT_hash_handle hh;
};

struct pairing {
	struct pending *lists[PENDING_LISTS]; /* oldest first */
	struct pending *by_key;
	enum pairing_mode mode;
	uint32_t count; /* in all lists */
	uint32_t attached; /* not detached */
	uint32_t returned; /* attached, but known to have left the ring */
	uint32_t in_flight; /* the rest of the attached */
	uint32_t parked; /* attached, with may_park set */
	uint64_t loss_end_ns; /* events before this time may be missing */
	uint64_t last_event_ns, last_queue_ns, last_reply_ns;
	uint64_t newest_answered_ns; /* the latest queue time of any answered command */
	/* The last replies that matched no command. Their queue events may yet arrive. */
	struct {
		uint64_t key, time_ns;
	} unmatched[PAIRING_UNMATCHED];
	uint64_t unmatched_count;

	/* Whether the absence of a reply means anything: see pairing_replies_trusted(). */
	bool replies_recorded;
	uint32_t replies_until_trusted;
	uint64_t missing_since_ns; /* set when replies prove to be missing; the caller clears it */

	/* Only for PAIRING_EXACT, whose events also carry the number of free descriptors. */
	uint32_t next_seqno, free, ring_size, min_descriptors;
	uint64_t full_since_ns; /* 0 if there is room */
	uint64_t returned_since_ns; /* since when returned has been above 0 */
	uint64_t batch_ns; /* the first reply since then, or 0 */
	uint64_t reclaim_ns; /* when a queue event last showed a batch with no reply traced yet */
	bool has_next, last_was_queue, ring_size_known;
	bool batch_overdue; /* a later batch seems to have been handled before this one ended */

	/* Only for PAIRING_INFERRED. */
	bool order_broken; /* replies may belong to commands that are not in the lists */
	uint64_t last_fence_id, last_fenced_ns, last_unfenced_ns;

	/* Gets each command that will never be paired. */
	void (*abandoned)(void *context, const struct command *command);
	void *context;
	struct anomalies *anomalies;
};

enum pairing_sequence {
	SEQUENCE_NEXT,
	SEQUENCE_SKIPPED,
	SEQUENCE_RESTARTED
};

/* Checks a queue event's numbering for a jump or a restart. Call before pairing_queue(). */
enum pairing_sequence pairing_follow(struct pairing *pairing, const struct event *event);
/* May clear command->may_park. */
void pairing_queue(struct pairing *pairing, const struct event *event, struct command *command);
/* True if it found the command, and copied it to @answered. */
bool pairing_reply(struct pairing *pairing, const struct event *event, struct pending *answered);

/* False if the trace may leave out this queue's replies, so that a silence proves nothing. */
static inline bool pairing_replies_trusted(const struct pairing *pairing)
{
	return pairing->replies_recorded && !pairing->replies_until_trusted;
}

/* Whether a reply shows that events before it are missing. Call before pairing_reply(). */
bool pairing_reply_skips(const struct pairing *pairing, const struct event *event);
/* Events may be missing from now to @until_ns. */
void pairing_invalidate(struct pairing *pairing, uint64_t until_ns);
/* The device has started afresh: writes off the commands from before. */
void pairing_restart(struct pairing *pairing);
/* Frees every command without calling abandoned(). */
void pairing_clear(struct pairing *pairing);

/*
 * The oldest command in flight, or NULL. @prompt skips the fences whose wait says nothing about the
 * queue: those that may be parked, and those on a context's own timeline that have been overtaken.
 */
const struct command *pairing_oldest(const struct pairing *pairing, bool prompt);
/* The owner with the most commands in flight or in the batch being handled, and their number. */
struct who pairing_main_owner(const struct pairing *pairing, uint32_t *count);
