/*
 * One virtqueue's unanswered commands, and which of them each reply belongs to.
 *
 * A command is "in flight" while the host is thought to hold it. One that was open during a loss,
 * or that the ring shows to have come back, is set aside: it can still be paired, and that is all.
 */
#pragma once

#include "analyzer/trackers/command.h"
#include "shared/hash.h"

#define PAIRING_MAX 4096
#define PAIRING_STRAYS 16

enum pairing_mode {
	PAIRING_EXACT, /* by seqno */
	PAIRING_INFERRED, /* by fence id, or else by order */
	PAIRING_NONE, /* the kernel traces no reply */
};

enum pending_list {
	PENDING_UNFENCED,
	PENDING_FENCED,
	PENDING_ASIDE,
	PENDING_LISTS
};

struct pending {
	struct command command;
	uint64_t returned_ns; /* when a reply showed that it had left the ring; or 0 */
	uint64_t key;
	bool keyed;
	enum pending_list list;
	struct pending *prev, *next;
	UT_hash_handle hh;
};

struct pairing {
	enum pairing_mode mode;
	struct pending *lists[PENDING_LISTS]; /* oldest first */
	struct pending *by_key;
	uint32_t count, in_flight;
	uint64_t doubt_end_ns;
	uint64_t last_event_ns, last_reply_ns;
	uint64_t newest_answered_ns; /* the latest queue time of any answered command */
	/* The last replies to no known command, which may yet turn up. */
	struct {
		uint64_t key, time_ns;
	} strays[PAIRING_STRAYS];
	uint64_t stray_count;

	/* With seqno. */
	bool has_next;
	uint32_t next_seqno, free, ring_size, least_cost;
	uint64_t full_since_ns; /* 0 if there is room */
	bool last_was_queue, ring_size_known;

	/* Without. */
	uint64_t last_fence_id, last_unfenced_ns;
	bool unsure; /* replies may belong to commands that are not in the lists */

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

/* What a queue event's numbers say about the events before it. Call before pairing_queue(). */
enum pairing_sequence pairing_follow(struct pairing *pairing, const struct event *event);
void pairing_queue(struct pairing *pairing, const struct event *event,
		   const struct command *command);
/* True if it found the command, and copied it to @answered. */
bool pairing_reply(struct pairing *pairing, const struct event *event, struct pending *answered);

/* Events may be missing from now to @until_ns. */
void pairing_invalidate(struct pairing *pairing, uint64_t until_ns);
/* The device has started afresh: writes off the commands from before. */
void pairing_restart(struct pairing *pairing);
/* Frees every command, and tells nobody. */
void pairing_clear(struct pairing *pairing);

/* The oldest in flight, or NULL; with @prompt, of those that the host should answer soon. */
const struct command *pairing_oldest(const struct pairing *pairing, bool prompt);
/* The owner with the most commands in flight or in the batch being handled, and their number. */
struct who pairing_main_owner(const struct pairing *pairing, uint32_t *count);
