/* One gap, from when it is noticed until its verdict stands. */
#pragma once

#include "analyzer/hitches/finder.h"

/* A gap that has lasted this long is reported before it ends, or else is left to rest. */
#define FREEZE_NS NS_PER_S

/* Adds a copy of @gap to the unsettled ones. NULL if there is no room. */
struct gap *gaps_add(struct hitches *hitches, const struct gap *gap);
void gaps_remove(struct hitches *hitches, struct gap *gap);

const struct gap_limits *gap_limits(const struct hitches *hitches, const struct gap *gap);
void gap_set_end(struct gap *gap, uint64_t end_ns);
bool gap_is_long(const struct hitches *hitches, const struct gap *gap);
/* Brings its verdict up to date with its evidence. */
void gap_judge(const struct hitches *hitches, struct gap *gap);
/* The frame at the end of @route has ended it, just now. */
void gap_end(struct hitches *hitches, struct gap *gap, const struct route *route,
	     struct measurement *result);
/*
 * For one that no frame has ended. It grows while the first waypoint of @route is held up. When
 * that has not been so for a second, the gap either ends there as a hitch, or rests.
 */
void gap_examine(struct hitches *hitches, struct gap *gap, struct route *route);
/* Asks for the stacks of a hitch: at its end, and once a second until then. */
void gap_want_stacks(struct hitches *hitches, struct gap *gap);
/* Asks whether the thread @tid is waiting for a lock, if it has slept for long. */
void gap_ask_about(const struct hitches *hitches, int32_t tid);
