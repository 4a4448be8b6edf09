/*
 * Snapshots on their way out of a live run. Each destination has a thread of its own, which takes
 * one at a time, so one that is stuck holds up no other and no backlog builds.
 */
#pragma once

#include <jansson.h>
#include <stdatomic.h>

#include "cli/options.h"
#include "cli/output/worker.h"

enum destination {
	TO_TEXT, /* the periodic report */
	TO_METRICS,
	TO_SNAPSHOT,
	TO_FINAL_FILES,
	/* These share the threads of the periodic ones, so that they are written after them. */
	TO_FINAL_STREAMS, /* final reports to pipes and devices, and the final text report */
	TO_FINAL_METRICS,
};

struct publisher {
	const struct options *options;
	struct io_worker *io_workers[TO_FINAL_STREAMS];
	atomic_bool failed; /* in a way that decides the exit status */
	int text_error, metrics_error; /* the latest, so that a repeated error is printed once */
};

/* Starts every thread now: later, a guest in trouble may have no pid to spare. */
void publisher_init(struct publisher *publisher, const struct options *options);
bool publisher_is_ready(struct publisher *publisher, enum destination to);
/* Takes over the snapshot, unless it is only @lent until publisher_exit(). */
void publisher_send(struct publisher *publisher, enum destination to, json_t *snapshot, bool lent);
/* Waits for everything sent. */
void publisher_exit(struct publisher *publisher);
