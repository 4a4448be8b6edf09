/*
 * Freezes that only /proc shows: a program with the GPU open that is stopped, blocked or deadlocked
 * is frozen even if it was never seen to move, as when that began before the trace did.
 */
#pragma once

#include "analyzer/hitches/verdict/gap.h"

/* Takes HELD and LOCK_WAIT. */
void held_take(struct hitches *hitches, const struct event *event);
/* Ends those whose facts have stopped coming. */
void held_tick(struct hitches *hitches);
