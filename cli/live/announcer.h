/*
 * Prints findings as they begin and end, not with the next report: if the guest is hanging, there
 * may be no next report. A line about stutter waits a moment, so that it can name the function.
 */
#pragma once

#include "analyzer/rules/rules.h"

#define ANNOUNCER_HELD_MAX 8

/* Starts zeroed. */
struct announcer {
	struct finding_key held[ANNOUNCER_HELD_MAX];
	size_t count;
	uint64_t since_ns; /* when the first was held */
};

void announcer_take(struct announcer *announcer, const struct rules *rules,
		    const struct finding *finding, bool stacks_are_coming);
/* Prints the lines that are held, as their findings read now. */
void announcer_flush(struct announcer *announcer, const struct rules *rules);
