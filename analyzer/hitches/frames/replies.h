/* The last answered commands, by number, so that a walk can go from a wake-up to its command. */
#pragma once

#include "analyzer/trackers/gpu/command.h"

#define REPLIES_MAX 1024

struct reply {
	struct command command;
	int32_t worker_tid;
};

struct replies {
	struct reply *ring; /* of REPLIES_MAX */
	uint32_t last; /* numbers wrap, and skip 0 */
};

static inline uint32_t replies_add(struct replies *replies, const struct command *command,
				   int32_t worker_tid)
{
	replies->last += replies->last == UINT32_MAX ? 2 : 1;
	replies->ring[replies->last % REPLIES_MAX] = (struct reply){ *command, worker_tid };
	return replies->last;
}

/* NULL if the ring has lost it, or the reply was to no known command. */
static inline const struct reply *replies_find(const struct replies *replies, uint32_t number)
{
	const struct reply *reply = &replies->ring[number % REPLIES_MAX];

	if (!number || replies->last - number >= REPLIES_MAX)
		return NULL;
	return reply->command.type && command_is_answered(&reply->command) ? reply : NULL;
}

static inline uint64_t reply_time_ns(const struct reply *reply)
{
	return reply->command.queued_ns + reply->command.latency_ns;
}
