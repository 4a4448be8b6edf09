/* Counts and latencies of a set of commands, by type: a whole queue's, a process's, a context's. */
#pragma once

#include "analyzer/trackers/gpu/command.h"
#include "shared/hash.h"

#define TALLY_ROWS_MAX 64
#define TALLY_GROUPS_MAX 256
/* Codes that do not fit in a full table are counted under this one. */
#define TALLY_OTHER_CODE UINT32_MAX

struct tally_figures {
	struct histogram latency_ns;
	uint64_t queued, errors;
	struct split split;
	uint64_t ring_known, worker_known; /* how many commands those parts are summed over */
	uint64_t bytes, sized,
		sized_ns; /* of the commands with a known size: sum, count, latency */
};

extern const struct rolling_shape tally_shape;

struct tally_row {
	uint32_t type;
	bool fenced;
	struct rolling figures;
};

struct tally {
	struct tally_row *rows;
	size_t row_count;
};

struct tally_key {
	uint32_t id, serial;
};

/* The tally of one process or context, in a table that evicts the one idle longest. */
struct tally_group {
	struct tally_key key;
	struct tally tally;
	struct who owner;
	bool inferred;
	char context_name[FACT_TEXT_SIZE];
	enum gpu_capset context_kind;
	uint64_t used_ns;
	UT_hash_handle hh;
};

/* Counts @command as queued or, once it has its latency, as answered. */
void tally_count(struct tally *tally, const struct command *command, uint64_t slot,
		 struct anomalies *anomalies);
void tally_clear(struct tally *tally);

struct tally_group *tally_group_get(struct tally_group **groups, struct tally_key key,
				    uint64_t now_ns, struct anomalies *anomalies);
void tally_groups_clear(struct tally_group **groups);

static inline struct tally_key tally_process_key(const struct command *command)
{
	return (struct tally_key){ (uint32_t)command->owner.id, command->owner.serial };
}

static inline struct tally_key tally_context_key(const struct command *command)
{
	return (struct tally_key){ command->context, command->context_serial };
}
