/* Where the time of one gap went: the sums and the path that a walk fills in. */
#pragma once

#include "analyzer/hitches/hitch.h"

#define SHARES_MAX 32
#define CLIENT_SET_MAX 8

/* The other processes that were met while following a frame's wake-ups, with a thread of each. */
struct client_set {
	struct {
		int32_t tid, pid;
	} members[CLIENT_SET_MAX];
	unsigned int count;
};

/* A stretch of time, and who spent it how. */
struct stretch {
	uint64_t start_ns, duration_ns;
	enum step_state state;
	uint32_t type; /* of the command, for STEP_HOST */
	int32_t tid, holder;
	int32_t client; /* the first other process in the chain of wake-ups from the frame; or 0 */
	bool introduces; /* its thread has no later step, so it stays when the path is shortened */
};

/* All zeros is an empty one. */
struct breakdown {
	uint64_t cause_ns[CAUSE_COUNT + 1];
	struct stretch
		shares[SHARES_MAX]; /* summed by state and thread, so start_ns means nothing */
	unsigned int share_count;
	struct stretch path[HITCH_STEPS_MAX + 1]; /* the latest first */
	unsigned int step_count;
	struct client_set clients;
	unsigned int sleeps; /* by choice */

	/* The waits for the host: the longest, and when each of the last few ended. */
	const struct command *command;
	uint64_t command_ns, answered_ns[8];
	unsigned int host_waits;
};

bool client_set_has(const struct client_set *clients, int32_t pid);
void client_set_add(struct client_set *clients, int32_t tid, int32_t pid);

/* Stretches must come from the end of the gap to its start. */
void breakdown_add(struct breakdown *breakdown, const struct stretch *stretch);
/*
 * The cause with the most time, once @usual_ns[cause] is taken from each; that may be NULL. It is
 * CAUSE_IDLE if the program mostly slept by choice.
 */
enum cause breakdown_cause(const struct breakdown *breakdown, const uint64_t *usual_ns);
