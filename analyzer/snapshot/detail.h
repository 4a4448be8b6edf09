/* Which parts of a snapshot to build. Periodic reports save time by leaving some out. */
#pragma once

#include <jansson.h>

#include "analyzer/analysis.h"

#define SNAPSHOT_TASKS_MAX 2048
#define SNAPSHOT_MAJOR_TASKS 64

struct snapshot_detail {
	size_t tasks; /* and processes */
	unsigned int parts;
};

/* A view that is left out keeps its times and its verdict. */
enum snapshot_part {
	PART_TOTAL = 1 << 0,
	PART_WINDOW = 1 << 1,
	PART_OBJECTS = 1 << 2,
	PART_WHOLE_HISTORY = 1 << 3,
	PART_RECENT_HISTORY = 1 << 4,
	PART_MINOR_BUCKETS = 1 << 5, /* those of tasks, processes and contexts */
	PART_GROUPS = 1 << 6, /* commands by process and by context */
	PART_QUEUES = 1 << 7, /* without it, views and histories have only streams, and no heat */
	PART_HITCHES = 1 << 8, /* without it, the list has only those that have not ended */
	PART_PATHS = 1 << 9, /* without it, only the longest hitch has its path */
	PART_MINOR_TASKS =
		1 << 10, /* without it, at most SNAPSHOT_MAJOR_TASKS threads are listed */
	PARTS_ALL = (1 << 11) - 1
};

#define SNAPSHOT_WHOLE ((struct snapshot_detail){ SNAPSHOT_TASKS_MAX, PARTS_ALL })

/* The least part: one command, which is also a line of --commands. */
json_t *snapshot_command(const struct command *command, const struct timeline *timeline);
