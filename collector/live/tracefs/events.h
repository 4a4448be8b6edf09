/*
 * Enables the registry's events, keeps them enabled as the driver comes and goes, and puts their
 * formats in the catalog. A reloaded driver's events get new ids. Their records are given the old
 * ids as they are read, so that an id means one thing for a whole run and its recording.
 */
#pragma once

#include "collector/events/catalog.h"
#include "collector/events/schema.h"
#include "collector/live/tracefs/instance.h"

struct event_slot {
	const struct schema_event *schema;
	int fd; /* of its enable file, or negative while it is off */
	int filter_fd; /* likewise, and negative if it has no filter */
	unsigned int kernel_id, catalog_id;
};

/* The groups of events that need kprobes. */
enum probe_set_id {
	PROBES_BODY,
	PROBES_INPUT,
	PROBES_SWAP,
	PROBE_SETS
};

struct probe_set {
	enum schema_group group;
	const char *unwanted; /* the words for the option that switched it off, or NULL */
	const char *reason; /* why it is not in place, or NULL */
	bool held; /* another tracer has one of them enabled, so we could not remove it */
};

struct events_wanted {
	bool sched, probe, input;
};

struct events {
	struct instance *instance;
	struct catalog *catalog;
	struct event_slot slots[SCHEMA_EVENTS_MAX + 1]; /* ends at one with no schema */
	struct probe_set probes[PROBE_SETS];
	uint64_t tty_work_address; /* 0 until it is needed and has been found */
	bool renumbered, catalog_grew;
};

struct events_change {
	bool disabled; /* by someone else, so events were missed */
	bool learnt; /* the catalog has grown */
};

int events_init(struct events *events, struct instance *instance, struct events_wanted wanted,
		struct problem *problem);
/* Turns them off and removes the probes. Safe after a failed init. */
void events_exit(struct events *events);

/* Undoes outside changes. Looks for the driver's events only if @has_device. */
struct events_change events_repair(struct events *events, bool has_device);
/* Whether the required events of @group are on. */
bool events_enabled(struct events *events, enum schema_group group);
void events_renumber(struct events *events, void *page);
