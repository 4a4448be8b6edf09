#include "collector/live/facts.h"

#include <stdlib.h>
#include <utlist.h>

#include "shared/memory.h"

struct fact_page {
	struct fact_page *next;
	uint64_t data[];
};

struct early_fact {
	struct early_fact *prev, *next;
	struct event fact;
};

void facts_init(struct facts *facts, const struct catalog *catalog)
{
	*facts = (struct facts){ .catalog = catalog };
}

void facts_exit(struct facts *facts)
{
	struct early_fact *early, *next;

	DL_FOREACH_SAFE(facts->early, early, next)
		free(early);
	while (facts_next(facts))
		continue;
}

static void add_page(struct facts *facts)
{
	const struct page_layout *layout = catalog_layout(facts->catalog);
	struct fact_page *page = memory_zeroed(1, sizeof(*page) + layout->size);

	*(facts->first ? &facts->last->next : &facts->first) = page;
	facts->last = page;
	page_builder_init(&facts->builder, layout, page->data);
}

static void write_fact(struct facts *facts, const struct event *fact)
{
	uint8_t record[CATALOG_FACT_MAX];
	size_t size = catalog_encode_fact(facts->catalog, fact, record);

	facts->time_ns = MAX(facts->time_ns, fact->time_ns);
	if (facts->first && page_builder_add(&facts->builder, facts->time_ns, record, size))
		return;
	add_page(facts);
	page_builder_add(&facts->builder, facts->time_ns, record, size);
}

void facts_add(struct facts *facts, const struct event *fact)
{
	struct early_fact *early;

	while ((early = facts->early) && early->fact.time_ns <= fact->time_ns) {
		write_fact(facts, &early->fact);
		DL_DELETE(facts->early, early);
		free(early);
	}
	write_fact(facts, fact);
}

void facts_add_early(struct facts *facts, const struct event *fact)
{
	struct early_fact *early = memory_zeroed(1, sizeof(*early));

	early->fact = *fact;
	DL_APPEND(facts->early, early);
}

const void *facts_next(struct facts *facts)
{
	free(facts->in_use);
	facts->in_use = facts->first;
	if (!facts->in_use)
		return NULL;
	facts->first = facts->in_use->next;
	return facts->in_use->data;
}
