/* Follows threads that wait for mutexes to the owners of those, for EVENT_LOCK_WAIT. */
#pragma once

#include "collector/stacks/sleeper.h"

#define LOCKS_CHAIN_MAX 16

/* Each thread waits for a mutex that the next one holds. */
struct lock_chain {
	/* The last may be an owner that is asleep for some other reason: its owner_tid is 0. */
	struct sleeper threads[LOCKS_CHAIN_MAX];
	unsigned int count;
	uint64_t time_ns; /* when they were all in those sleeps */
	bool is_circle; /* the last waits for one of the others, or for itself */
};

/* False if @tid waits for no held mutex. */
bool locks_follow(struct lock_chain *chain, int32_t tid);
