/* The hitches that have been settled. Each is stored once, and never taken back. */
#pragma once

#include "analyzer/hitches/hitch.h"

#define HITCHES_KEPT 100
#define HITCH_GROUPS_MAX 64

/* The hitches with one cause and culprit. */
struct hitch_group {
	struct hitch_kind {
		enum cause cause;
		bool unexplained, is_lag;
		char culprit[TASK_NAME_SIZE];
	} kind;
	const struct hitch *shown; /* one that has not ended, or else the longest */
	uint64_t count, presses, frozen_ns, longest_ns, first_ns, last_ns;
	bool many_streams; /* some of them did not freeze the stream that the shown one did */
};

/* All zeros is an empty one. */
struct hitch_store {
	uint64_t count, counts[CAUSE_COUNT], frozen_ns[CAUSE_COUNT];
	struct hitch
		*longest[HITCHES_KEPT + 1]; /* the longest first, but for unended ones before */
	unsigned int kept;
	struct hitch_group groups[HITCH_GROUPS_MAX];
	unsigned int group_count;
};

void store_exit(struct hitch_store *store);
/* Numbers @hitch, and keeps a copy if it is among the longest. */
void store_add(struct hitch_store *store, struct hitch *hitch);
/* Also counts it in its group. Past the bound the stalest group goes, and is left in @evicted. */
bool store_add_to_group(struct hitch_store *store, const struct hitch *hitch,
			struct hitch_group *evicted);

/* The one of @count @groups that @hitch belongs to, or else the place after them. */
struct hitch_group *hitch_groups_find(struct hitch_group *groups, unsigned int count,
				      const struct hitch *hitch);
/* @group->shown may come to point at @hitch. */
void hitch_group_add(struct hitch_group *group, const struct hitch *hitch);
