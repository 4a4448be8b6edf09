/*
 * Facts from outside the trace, written into ring-buffer pages of our own. They join the merge as
 * one more CPU would, so a recording keeps them and its replay sees just what the live run saw.
 */
#pragma once

#include "collector/catalog.h"

struct facts {
	const struct catalog *catalog;
	struct fact_page *first, *last, *lent;
	struct page_builder builder;
	uint64_t time_ns;
};

void facts_init(struct facts *facts, const struct catalog *catalog);
void facts_exit(struct facts *facts);
/* One that is older than the last is given the last one's time. */
void facts_add(struct facts *facts, const struct event *fact);
/* As struct page_source has it. */
const void *facts_next(struct facts *facts);
