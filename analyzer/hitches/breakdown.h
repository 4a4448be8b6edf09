/* Where the time of one gap went: the sums and the path that a walk fills in, and their verdict. */
#pragma once

#include "analyzer/hitches/hitch.h"

#define SHARES_MAX 32
#define CAST_MAX 8

/* The threads of other programs that a stream's frames came through. */
struct cast {
	struct {
		int32_t tid, pid;
	} members[CAST_MAX];
	unsigned int count;
};

/* A stretch of time, and who spent it how. */
struct stretch {
	uint64_t start_ns, duration_ns;
	enum step_state state;
	uint32_t type; /* of the command, for STEP_HOST */
	int32_t tid, holder;
	int32_t client; /* the first process on the way to it that is not the stream's own; or 0 */
	bool introduces; /* no later step of the path is of this thread */
};

/* All zeros is an empty one. */
struct breakdown {
	uint64_t cause_ns[CAUSE_COUNT + 1];
	struct stretch
		shares[SHARES_MAX]; /* summed by state and thread, so start_ns means nothing */
	unsigned int share_count;
	struct stretch path[HITCH_STEPS_MAX + 1]; /* the latest first */
	unsigned int step_count;
	struct cast cast;

	/* The waits for the host: the longest, and when each of the last few ended. */
	const struct command *command;
	uint64_t command_ns, answered_ns[8];
	unsigned int host_waits;
};

bool cast_has(const struct cast *cast, int32_t pid);
void cast_add(struct cast *cast, int32_t tid, int32_t pid);

/* Stretches must come from the end of the gap to its start. */
void breakdown_add(struct breakdown *breakdown, const struct stretch *stretch);
/* The cause that took most of the time beyond @usual_ns, which is by cause too; or CAUSE_IDLE. */
enum cause breakdown_cause(const struct breakdown *breakdown, const uint64_t *usual_ns);
/*
 * Fills in @hitch's cause, culprit and path. Returns the client through which the cause was
 * reached, or 0.
 */
int32_t breakdown_explain(const struct breakdown *breakdown, enum cause cause,
			  const struct tasks *tasks, struct hitch *hitch);
struct actor actor_of(const struct tasks *tasks, int32_t tid);
