/*
 * Figures that exist both for the rolling window and since the start. Time is cut into numbered
 * slots, ten to a window. Each sample goes to its slot alone, and a slot that leaves the window is
 * folded into one sum of everything older. Nothing is done for figures that get no samples.
 *
 * The figures are a struct of the caller's: histograms first, then uint64_t counters.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "shared/histogram.h"

#define ROLLING_SLOTS 10
/* Pass this as @first_slot to get the figures since the start. */
#define ROLLING_ALL 0
/* An optional slot before slot 0, whose samples are dropped. */
#define ROLLING_UNCOUNTED UINT64_MAX

struct rolling_shape {
	size_t size, histograms;
};

struct rolling_slot {
	struct rolling_slot *next; /* a circular list: the newest points to the oldest */
	uint64_t number;
	uint64_t figures[];
};

struct rolling {
	struct rolling_slot *newest;
	void *older;
};

void *rolling_open(struct rolling *rolling, const struct rolling_shape *shape, uint64_t slot);

static inline bool rolling_is_open(const struct rolling *rolling, uint64_t slot)
{
	return rolling->newest && rolling->newest->number == slot;
}

/* Returns the figures of @slot, or of a later slot if it has one, for the caller to add to. */
static inline void *rolling_at(struct rolling *rolling, const struct rolling_shape *shape,
			       uint64_t slot)
{
	if (unlikely(!rolling_is_open(rolling, slot)))
		return rolling_open(rolling, shape, slot);
	return rolling->newest->figures;
}

/* Likewise, the figures of all that has left the window. */
void *rolling_older(struct rolling *rolling, const struct rolling_shape *shape);

/* Adds the counters, from @first_slot on, to those in @figures. */
void rolling_count(const struct rolling *rolling, const struct rolling_shape *shape,
		   uint64_t first_slot, void *figures);
/* The same with the histograms too, which the caller then frees with rolling_release(). */
void rolling_collect(const struct rolling *rolling, const struct rolling_shape *shape,
		     uint64_t first_slot, void *figures);
void rolling_release(const struct rolling_shape *shape, void *figures);
void rolling_clear(struct rolling *rolling, const struct rolling_shape *shape);
