/* --flight: the last seconds of pages, and when to save them. For the draining thread only. */
#pragma once

#include <stdatomic.h>

#include "analyzer/snapshot/snapshot.h"
#include "cli/output/worker.h"
#include "collector/events/catalog.h"
#include "collector/pages/kept_page.h"

struct flight {
	const char *directory, *kernel;
	const struct catalog *catalog;
	const struct analysis *analysis;
	unsigned int streams;
	struct io_worker *io_worker;
	struct kept_pages pages;
	uint64_t whole_from_ns; /* the pages hold every event since; 0 until one is dropped */
	uint64_t save_ns, saved_ns; /* when the next save is due, or 0; when the last was */
	uint64_t trigger_ns; /* the earliest trigger of the next save */
	atomic_bool failed;
};

/* Makes the directory if it must, and checks that it can be written. */
int flight_prepare(const char *directory, struct problem *problem);
void flight_init(struct flight *flight, const char *directory, const struct catalog *catalog,
		 const struct analysis *analysis, unsigned int streams, const char *kernel);
/* Waits for a save that is under way. */
void flight_exit(struct flight *flight);

void flight_add(struct flight *flight, unsigned int stream, const void *page);
/* Saves come a moment after their trigger, and not too often unless the user @asked. */
void flight_trigger(struct flight *flight, uint64_t now_ns, bool asked);
/* Call it after each round, since it also lets go of the pages that are too old. */
bool flight_is_due(struct flight *flight, uint64_t now_ns);
/* Takes over the snapshot. */
void flight_save(struct flight *flight, json_t *snapshot);
