/*
 * The state of an analysis as one JSON value, which nothing changes afterwards: any thread may
 * then read it. Every report is drawn from it. docs/snapshot.md has the format.
 */
#pragma once

#include <jansson.h>

#include "analyzer/analysis.h"

#define SNAPSHOT_TASKS_MAX 2048

/* Periodic reports leave out what they do not show, since building it is most of their cost. */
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
	PARTS_ALL = (1 << 7) - 1
};

#define SNAPSHOT_WHOLE ((struct snapshot_detail){ SNAPSHOT_TASKS_MAX, PARTS_ALL })

/* What the analysis cannot know of its input. Strings may be NULL, and need not be printable. */
struct snapshot_source {
	bool live, complete;
	const char *kernel, *path;
	const char *notes[4];
	uint64_t late_events, skipped_events, pages, bad_pages, unread_lines;
	json_t *self; /* health.self, which the snapshot takes over; or NULL */
};

json_t *snapshot_build(const struct analysis *analysis, const struct snapshot_source *source,
		       struct snapshot_detail detail);

/* As a snapshot has it, for --commands. */
json_t *snapshot_command(const struct command *command, const struct timeline *timeline);
