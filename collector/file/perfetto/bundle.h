/*
 * A bundle is a run of one CPU's events. Most are messages of their own, but switches and wake-ups
 * may be "compact": held in columns, one packed list for each field. This merges the three by time.
 */
#pragma once

#include "collector/file/perfetto/ftrace.h"
#include "shared/perfetto_fields.h"

enum bundle_part {
	PART_MESSAGES,
	PART_SWITCHES,
	PART_WAKINGS,
	BUNDLE_PARTS
};

/* Starts zeroed, and is used for each of a CPU's bundles in turn. */
struct bundle {
	const struct task_state_bits *states;
	struct wire messages, columns[COMPACT_FIELDS];
	struct wire *names; /* the columns refer to these by index */
	size_t name_count;
	struct event next[BUNDLE_PARTS];
	bool has_next[BUNDLE_PARTS];
	bool after_loss, malformed;

	/* Compact events leave out the running task, so it is taken from the switch before. */
	bool knows_running;
	struct event_switch last_switch;
};

/* @message must last until the next call. */
void bundle_start(struct bundle *bundle, struct wire message, bool after_loss);
void bundle_exit(struct bundle *bundle);
/* Fills all of @event but its CPU. False at the end, or once the bundle is malformed. */
bool bundle_next(struct bundle *bundle, struct event *event);
