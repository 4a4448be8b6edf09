/* The commands with the longest latency or the most bytes, in the window and since the start. */
#pragma once

#include "analyzer/trackers/gpu/command.h"

struct ranking_list {
	struct command *commands; /* the highest first */
	size_t count;
	uint64_t slot;
};

struct ranking {
	size_t limit;
	bool by_bytes; /* which must then be known */
	struct ranking_list total, slots[ROLLING_SLOTS];
};

void ranking_offer(struct ranking *ranking, const struct command *command, uint64_t slot);
/* The caller frees the result's commands. */
struct ranking_list ranking_collect(const struct ranking *ranking, uint64_t first_slot);
void ranking_clear(struct ranking *ranking);
