/* Writes one flight recording, and its snapshot beside it. It blocks on the disk. */
#pragma once

#include <jansson.h>

#include "collector/events/catalog.h"
#include "collector/pages/kept_page.h"

struct flight_save {
	const char *directory, *kernel;
	struct catalog *catalog;
	unsigned int streams;
	struct kept_pages preamble, pages;
	uint64_t from_ns, until_ns; /* the span to save, which every CPU's pages cover */
	json_t *snapshot;
};

/* Says what happened, and releases what @save holds. */
int flight_save_write(struct flight_save *save);
