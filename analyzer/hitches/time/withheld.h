/*
 * The scheduler's events show neither a quota nor a CPU that the host has taken. A live run reads
 * those from /proc and /sys, a moment later, and they correct the cause of a hitch.
 */
#pragma once

#include "analyzer/hitches/hitch.h"

#define WITHHELD_MAX 32
#define STEAL_CPUS 64

/* All zeros is an empty one. */
struct withheld_time {
	/* The last times that a quota or the host withheld CPU time. */
	struct withheld {
		uint64_t time_ns, length_ns;
		uint64_t steady_ns; /* how much of it the reading before had too */
		int32_t pid; /* 0: steal time */
	} withheld[WITHHELD_MAX];
	uint64_t withheld_count, last_steal_ns[STEAL_CPUS];
	bool tells_of_quotas; /* the run read the cgroups, so no fact means no throttling */
	bool has_steal; /* the host reports steal time, which is read once a second */
};

/* Takes FEATURES, THROTTLED and STEAL. */
void withheld_note(struct withheld_time *facts, const struct event *event);
/* Changes the cause, if a quota or the host had taken the CPU. */
void withheld_apply(const struct withheld_time *facts, struct hitch *hitch);
/* How long after a hitch has ended a fact about it may still come. */
uint64_t withheld_delay_ns(const struct withheld_time *facts);
