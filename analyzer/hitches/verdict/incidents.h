/*
 * Settles gaps. One incident often freezes several streams, and each finds it for itself, so their
 * gaps are joined into one hitch before that is stored.
 */
#pragma once

#include "analyzer/hitches/verdict/gap.h"

/* Stores the hitches that are complete, and lists in hitches->current those that are shown. */
void incidents_tick(struct hitches *hitches);
/* For a gap that is part of no hitch. */
void incidents_settle_alone(struct hitches *hitches, struct gap *gap);
