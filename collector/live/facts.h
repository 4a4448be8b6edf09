/*
 * Writes facts into ring-buffer pages of our own. They enter the merge like one more CPU, so a
 * recording keeps them and its replay sees what the live run saw.
 */
#pragma once

#include "collector/events/catalog.h"

struct facts {
	const struct catalog *catalog;
	struct fact_page *first, *last, *in_use;
	struct page_builder builder;
	struct early_fact *early;
	uint64_t time_ns;
};

void facts_init(struct facts *facts, const struct catalog *catalog);
void facts_exit(struct facts *facts);
/* A fact that is older than the previous one is given the previous one's time. */
void facts_add(struct facts *facts, const struct event *fact);
/* For a fact that may be newer than others yet to come. It waits for one that is no older. */
void facts_add_early(struct facts *facts, const struct event *fact);
/* The next() of a struct page_source. */
const void *facts_next(struct facts *facts);
