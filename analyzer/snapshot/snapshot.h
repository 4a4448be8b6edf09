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
	bool minor_buckets; /* those of tasks, processes and contexts */
	bool history;
};

#define SNAPSHOT_WHOLE ((struct snapshot_detail){ SNAPSHOT_TASKS_MAX, true, true })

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
