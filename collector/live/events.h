/*
 * The kernel's events that we want: keeps them enabled as the driver comes and goes, and their
 * formats in the catalog. The kernel may renumber an event; its records are then renumbered back as
 * they are read, so that one id means one thing for a whole run and its recording.
 */
#pragma once

#include "collector/catalog.h"
#include "collector/live/instance.h"

#define EVENTS_WANTED 10

struct events {
	struct instance *instance;
	struct catalog *catalog;
	bool probe;
	struct {
		int fd; /* of its enable file, or -1 while the kernel lacks it */
		unsigned int kernel_id, catalog_id;
	} slots[EVENTS_WANTED];
	bool renumbered;
	bool probe_held; /* we are done with it, but another tracer has it enabled */
	const char *unprobed_reason; /* NULL while the probe is in place */
};

struct events_change {
	bool disabled; /* by another hand, so events were missed */
	bool learnt; /* the catalog has grown */
};

int events_init(struct events *events, struct instance *instance, bool sched, bool probe,
		struct problem *problem);
/* Turns them off and removes the probe. Safe after a failed init. */
void events_exit(struct events *events);

/* The driver's events are looked for only while it @has_device. */
struct events_change events_repair(struct events *events, bool has_device);
bool events_see_gpu(const struct events *events);
void events_renumber(const struct events *events, void *page);
