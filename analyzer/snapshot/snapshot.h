/*
 * The state of an analysis as one JSON value, which nothing changes afterwards: any thread may
 * then read it. Every report is drawn from it. docs/snapshot.md has the format.
 */
#pragma once

#include "analyzer/snapshot/detail.h"

/* What the analysis cannot know of its input. Strings may be NULL, and need not be printable. */
struct snapshot_source {
	bool live, complete;
	const char *kernel, *path;
	const char *notes[4];
	const char *unread; /* if part of the input was not read, a sentence that says so */
	const char
		*failure; /* if the command that was run has failed, the verdict's first sentence */
	uint64_t late_events, skipped_events, pages, bad_pages, unread_lines;
	json_t *self; /* health.self, which the snapshot takes over; or NULL */
};

json_t *snapshot_build(const struct analysis *analysis, const struct snapshot_source *source,
		       struct snapshot_detail detail);
