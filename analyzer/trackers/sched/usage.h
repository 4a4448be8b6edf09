/*
 * A thread's use of the CPUs, for the window and since the start. A slot of figures takes as much
 * memory as 50 samples, and most threads have far fewer in a tenth of the window. So each tenth's
 * first samples are only listed, and are summed when they are read. The figures are the same.
 */
#pragma once

#include "analyzer/rolling.h"
#include "shared/event.h"

#define CACHE_LINE 64

struct usage_figures {
	struct histogram slice_ns, wait_ns;
	uint64_t run_ns, waited_ns, ended[END_STATES];
};

enum usage_kind {
	USAGE_SLOT, /* in the list only: the number of the slot that the next samples are in */
	USAGE_WAIT,
	USAGE_RUN,
	USAGE_SLICE,
	USAGE_END, /* the value is an enum end_state */
	USAGE_STAY, /* plus an enum end_state: RUN, SLICE and END in one */
};

/* All zeros is an empty one. */
struct usage {
	struct rolling figures;
	struct usage_sample *samples;
	uint32_t slot; /* of the last sample in the list */
	uint16_t count, slot_start;
};

static inline void usage_apply(struct usage_figures *figures, unsigned int kind, uint64_t value)
{
	if (kind == USAGE_WAIT) {
		histogram_add(&figures->wait_ns, value);
		figures->waited_ns += value;
	}
	if (kind == USAGE_RUN || kind >= USAGE_STAY)
		figures->run_ns += value;
	if (kind == USAGE_SLICE || kind >= USAGE_STAY)
		histogram_add(&figures->slice_ns, value);
	if (kind >= USAGE_END)
		figures->ended[kind == USAGE_END ? value : kind - USAGE_STAY]++;
}

/* The rare path of usage_add(). */
void usage_list(struct usage *usage, uint64_t slot, unsigned int kind, uint64_t value);

static inline void usage_add(struct usage *usage, uint64_t slot, unsigned int kind, uint64_t value)
{
	if (unlikely(!rolling_is_open(&usage->figures, slot)))
		usage_list(usage, slot, kind, value);
	else
		usage_apply((struct usage_figures *)usage->figures.newest->figures, kind, value);
}

/* Asks for the memory that the next sample goes to. */
void usage_prefetch(const struct usage *usage);

struct usage_sums {
	uint64_t run_ns, waited_ns, switches;
};

/* Both cover the slots from @first_slot on. The second is slower, and needs usage_release(). */
struct usage_sums usage_count(const struct usage *usage, uint64_t first_slot);
struct usage_figures usage_collect(const struct usage *usage, uint64_t first_slot);
void usage_release(struct usage_figures *figures);
void usage_clear(struct usage *usage);
