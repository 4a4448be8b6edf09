/* Which events to take from which instance, in a trace.dat that holds several. */
#pragma once

#include "collector/file/dat/index.h"

struct dat_choice {
	uint64_t kinds[DAT_BUFFERS_MAX]; /* for each instance, the EVENT_BIT()s to read from it */
	unsigned int with_data; /* how many instances hold any events */
	unsigned int primary; /* the one with most GPU commands, or else most switches */
	char warning[256]; /* what was left out; empty if nothing */
};

/*
 * Each kind of event comes from the one instance that has most of it, so that none counts twice.
 * With more than one instance, that takes a pass over the file. Refuses a clock that is not in ns.
 */
int dat_choose(struct dat_choice *choice, struct dat_index *index, struct problem *problem);
