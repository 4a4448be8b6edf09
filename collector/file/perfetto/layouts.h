/* The layout of the registry's events in Perfetto's FtraceEvent, for reading and writing. */
#pragma once

#include "collector/events/schema.h"

/*
 * The sequence of the packets that vgpumon writes. They hold every event in full, so their process
 * trees, statistics and marks of loss are only for Perfetto, and are not read back.
 */
#define PERFETTO_OWN_SEQUENCE 0x76677075
/* A field of a generic event that sets event.derived. */
#define PERFETTO_DERIVED "derived"

/* An event's number in FtraceEvent, and those of its fields, in the order of its schema. */
struct perfetto_layout {
	const struct schema_event *schema;
	uint32_t number;
	uint8_t fields[SCHEMA_FIELDS_MAX];
};

struct perfetto_layouts {
	size_t count;
	struct perfetto_layout all[2 * SCHEMA_EVENTS_MAX];
};

/* Fills in the events that Perfetto has a message for. */
void perfetto_layouts_init(struct perfetto_layouts *layouts);
/* NULL if no known event has that @number. */
const struct perfetto_layout *perfetto_layout_find(const struct perfetto_layouts *layouts,
						   uint32_t number);

/* Like schema_find(), but it also knows the names that only vgpumon's own traces have. */
const struct schema_event *perfetto_schema_named(const char *name, size_t length);
/* What an event of that @kind is written as. */
const struct schema_event *perfetto_schema_of(enum event_kind kind);
