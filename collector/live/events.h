/*
 * Enables the registry's events, keeps them enabled as the driver comes and goes, and puts their
 * formats in the catalog. A reloaded driver's events get new ids. Their records are given the old
 * ids as they are read, so that an id means one thing for a whole run and its recording.
 */
#pragma once

#include "collector/catalog.h"
#include "collector/live/instance.h"
#include "collector/schema.h"

struct event_slot {
	const struct schema_event *schema;
	int fd; /* of its enable file, or negative while it is off */
	unsigned int kernel_id, catalog_id;
};

struct events {
	struct instance *instance;
	struct catalog *catalog;
	struct event_slot slots[SCHEMA_EVENTS_MAX + 1]; /* ends at one with no schema */
	bool probe, renumbered, catalog_grew;
	bool probe_held; /* another tracer has our probe enabled, so we could not remove it */
	const char *unprobed_reason; /* NULL while the probe is in place */
};

struct events_change {
	bool disabled; /* by someone else, so events were missed */
	bool learnt; /* the catalog has grown */
};

int events_init(struct events *events, struct instance *instance, bool sched, bool probe,
		struct problem *problem);
/* Turns them off and removes the probe. Safe after a failed init. */
void events_exit(struct events *events);

/* Undoes outside changes. Looks for the driver's events only if @has_device. */
struct events_change events_repair(struct events *events, bool has_device);
/* Whether the required events of @group are on. */
bool events_enabled(struct events *events, enum schema_group group);
void events_renumber(struct events *events, void *page);
