/* Where the time of one gap went: the sums and the path that a walk fills in. */
#pragma once

#include "analyzer/hitches/hitch.h"

#define SHARES_MAX 32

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
	uint64_t cause_ns[CAUSE_COUNT + 1], state_ns[STEP_STATES];
	uint64_t clients_ns; /* the forced time that was reached through other processes */
	uint64_t client_rest_ns; /* the longest sleep by choice that was reached so */
	int32_t asked_pid; /* the earliest such process, if the stream's program had woken it */
	uint64_t stint_ns, longest_stint_ns; /* forced time with no sleep by choice in it */
	/* Summed by state and thread, so start_ns means nothing. */
	struct stretch shares[SHARES_MAX];
	unsigned int share_count;
	struct stretch path[HITCH_STEPS_MAX + 1]; /* the latest first */
	unsigned int step_count;

	/* The sleeps by choice: how many, the longest, and what ended that. */
	unsigned int sleeps;
	uint64_t rest_ns;
	enum waker rest_waker;
	/* The kernel function of the longest sleep that has one; or NULL. */
	const char *function;
	uint64_t function_ns;

	/* The waits for the host: the longest, and when each of the last few ended. */
	const struct command *command;
	uint64_t command_ns, answered_ns[8];
	unsigned int host_waits;
};

/* Stretches must come from the end of the gap to its start. */
void breakdown_add(struct breakdown *breakdown, const struct stretch *stretch);
/* Each keeps the longest. */
void breakdown_note_command(struct breakdown *breakdown, const struct command *command,
			    uint64_t waited_ns);
void breakdown_note_rest(struct breakdown *breakdown, enum waker waker, uint64_t slept_ns);
void breakdown_note_function(struct breakdown *breakdown, const char *function, uint64_t slept_ns);

/* The time that was neither chosen nor unknown. */
uint64_t breakdown_forced_ns(const struct breakdown *breakdown);
/* The cause with the most time, once @usual_ns[cause] is taken from each; that may be NULL. */
enum cause breakdown_cause(const struct breakdown *breakdown, const uint64_t *usual_ns);
