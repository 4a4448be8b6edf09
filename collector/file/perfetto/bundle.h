/*
 * A bundle holds events of one CPU. Most are messages of their own, but switches and wake-ups may
 * be "compact": held in columns, one packed list for each field. This merges the three by time.
 */
#pragma once

#include "collector/file/perfetto/ftrace.h"
#include "shared/io/perfetto_fields.h"

enum bundle_part {
	PART_MESSAGES,
	PART_SWITCHES,
	PART_WAKINGS,
	BUNDLE_PARTS
};

struct bundle {
	const struct perfetto_decoder *decoder;
	struct wire messages, columns[COMPACT_FIELDS];
	struct wire *names; /* the columns refer to these by index */
	size_t name_count;
	/* Compact events do not say which task was running, or which one a switch left. */
	struct event next[BUNDLE_PARTS];
	bool has_next[BUNDLE_PARTS];
	enum bundle_part first; /* the part with the earliest event; BUNDLE_PARTS if none is left */
	bool malformed;
};

/* @message must last until bundle_exit(). */
void bundle_init(struct bundle *bundle, const struct perfetto_decoder *decoder,
		 struct wire message);
void bundle_exit(struct bundle *bundle);
void bundle_advance(struct bundle *bundle);

/* The next event, with no CPU set. NULL at the end, or once the bundle is malformed. */
static inline const struct event *bundle_peek(const struct bundle *bundle)
{
	return bundle->first == BUNDLE_PARTS ? NULL : &bundle->next[bundle->first];
}
