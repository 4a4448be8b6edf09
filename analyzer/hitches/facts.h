/*
 * The scheduler's events show neither a quota on a busy CPU, nor a CPU that the host has taken, nor
 * where a thread is blocked. A live run reads those from /proc and /sys, and they correct a hitch.
 */
#pragma once

#include "analyzer/hitches/hitch.h"

#define WITHHELD_MAX 32

/* All zeros is an empty one. */
struct hitch_facts {
	/* The last times that a quota or the host withheld CPU time. */
	struct {
		uint64_t time_ns, length_ns;
		int32_t pid; /* 0: steal time */
	} withheld[WITHHELD_MAX];
	uint64_t withheld_count;
	bool has_steal; /* the host reports steal time, which is read once a second */
	struct event_held held; /* the last thread that /proc showed to be blocked */
};

/* Takes THROTTLED, STEAL and HELD. */
void hitch_facts_note(struct hitch_facts *facts, const struct event *event);
void hitch_facts_apply(const struct hitch_facts *facts, struct hitch *hitch);
/* How long after a hitch has ended a fact about it may still come. */
uint64_t hitch_facts_delay_ns(const struct hitch_facts *facts);
