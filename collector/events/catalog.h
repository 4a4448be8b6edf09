/*
 * The layouts of one trace: its pages, and the events that vgpumon knows. They come from the
 * kernel's own format text, through libtraceevent. One thread at a time; see catalog_copy().
 */
#pragma once

#include <stddef.h>

#include "collector/pages/page.h"
#include "shared/event.h"
#include "shared/problem.h"

struct catalog;

/* One event's format text, as it was given, for writing into a recording. */
struct catalog_format {
	const char *system, *name, *text;
	unsigned int id;
};

/* @header_page is the text of events/header_page. Knows no event yet. */
int catalog_new(struct catalog **catalog, const char *header_page, size_t page_size,
		bool big_endian, struct problem *problem);
void catalog_free(struct catalog *catalog);
/* An independent copy, for another thread. */
struct catalog *catalog_copy(const struct catalog *catalog);

/*
 * Learns an event from its format text. One that is not in the registry is skipped without error,
 * and its records decode as EVENT_OTHER. An id that is already in use gives -EEXIST.
 */
int catalog_add(struct catalog *catalog, const char *system, const char *text,
		struct problem *problem);
/* Learns vgpumon's own fact events, under ids that a kernel is unlikely to reach. */
void catalog_add_facts(struct catalog *catalog);

const struct page_layout *catalog_layout(const struct catalog *catalog);
const char *catalog_header_page(const struct catalog *catalog);
/* The events that were learnt, in order; NULL past the last. */
const struct catalog_format *catalog_format(const struct catalog *catalog, size_t index);

/*
 * Fills @event, except its time and CPU. Names are padded with zeros. Returns false if the record
 * is too short for its format, or holds an impossible value.
 */
bool catalog_decode(const struct catalog *catalog, const struct page_record *record,
		    struct event *event);
/* The inverse, for facts. Returns the record's size, at most CATALOG_FACT_MAX. */
#define CATALOG_FACT_MAX 128
size_t catalog_encode_fact(const struct catalog *catalog, const struct event *fact, void *record);

/* Read and replace the event id in a record of this trace. */
unsigned int catalog_record_id(const struct catalog *catalog, const struct page_record *record);
void catalog_set_record_id(const struct catalog *catalog, void *record, unsigned int id);
