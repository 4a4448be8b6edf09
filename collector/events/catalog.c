#include "collector/events/catalog.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/events/binding.h"
#include "shared/memory.h"

#define IDS (UINT16_MAX + 1)
/* A reload of the driver can add formats. */
#define ENTRIES_MAX 1024
#define FORMAT_SIZE_MAX (16 * KIB)
/* The kernel hands out ids from the bottom. */
#define FACT_ID_BASE 65000

_Static_assert(sizeof(struct event) <= CATALOG_FACT_MAX, "a fact is no larger than its event");

struct entry {
	struct binding binding;
	struct catalog_format format;
};

struct catalog {
	struct page_layout layout;
	char *header_page;
	/* Where every record has these; the usual places until a format says otherwise. */
	struct format_field id, tid;
	size_t count;
	struct entry *entries[ENTRIES_MAX];
	uint16_t by_kind[EVENT_KINDS], by_id[IDS]; /* an index into entries, plus 1 */
};

static bool read_layout(struct page_layout *layout, const char *header_page)
{
	struct format_field time = format_find_field(header_page, "timestamp");
	struct format_field commit = format_find_field(header_page, "commit");
	struct format_field data = format_find_field(header_page, "data");

	layout->time_offset = time.offset;
	layout->commit_offset = commit.offset;
	layout->commit_size = commit.size;
	layout->data_offset = data.offset;
	return time.size == 8 && (commit.size == 4 || commit.size == 8) &&
	       time.offset + time.size <= commit.offset &&
	       commit.offset + commit.size <= data.offset && data.offset <= PAGE_SIZE_MIN / 4;
}

int catalog_new(struct catalog **catalog, const char *header_page, size_t page_size,
		bool big_endian, struct problem *problem)
{
	struct page_layout layout = { .size = (uint32_t)page_size, .big_endian = big_endian };

	*catalog = NULL;
	if (page_size < PAGE_SIZE_MIN || page_size > PAGE_SIZE_MAX)
		return problem_set(problem, -EINVAL,
				   "the trace's pages are %zu bytes, and vgpumon reads %d to %zu; "
				   "record with a buffer_subbuf_size_kb in that range",
				   page_size, PAGE_SIZE_MIN, PAGE_SIZE_MAX);
	if (!read_layout(&layout, header_page))
		return problem_set(
			problem, -EINVAL,
			"events/header_page gives no usable timestamp, commit and data fields");
	*catalog = memory_zeroed(1, sizeof(**catalog));
	(*catalog)->layout = layout;
	(*catalog)->header_page = memory_check(strdup(header_page));
	(*catalog)->id = (struct format_field){ .offset = 0, .size = 2 };
	(*catalog)->tid = (struct format_field){ .offset = 4, .size = 4 };
	return 0;
}

void catalog_free(struct catalog *catalog)
{
	if (!catalog)
		return;
	for (size_t i = 0; i < catalog->count; i++) {
		free((char *)catalog->entries[i]->format.system);
		free((char *)catalog->entries[i]->format.text);
		free(catalog->entries[i]);
	}
	free(catalog->header_page);
	free(catalog);
}

static void insert(struct catalog *catalog, const struct entry *model)
{
	struct entry *entry = memory_zeroed(1, sizeof(*entry));

	*entry = *model;
	entry->format.system = memory_check(strdup(model->format.system));
	entry->format.text = memory_check(strdup(model->format.text));
	if (!catalog->count) {
		catalog->id = entry->binding.id;
		catalog->tid = entry->binding.tid;
	}
	catalog->entries[catalog->count++] = entry;
	catalog->by_id[entry->format.id] = (uint16_t)catalog->count;
	catalog->by_kind[entry->binding.schema->kind] = (uint16_t)catalog->count;
}

struct catalog *catalog_copy(const struct catalog *catalog)
{
	struct catalog *copy = memory_zeroed(1, sizeof(*copy));

	copy->layout = catalog->layout;
	copy->header_page = memory_check(strdup(catalog->header_page));
	copy->id = catalog->id;
	copy->tid = catalog->tid;
	for (size_t i = 0; i < catalog->count; i++)
		insert(copy, catalog->entries[i]);
	return copy;
}

int catalog_add(struct catalog *catalog, const char *system, const char *text,
		struct problem *problem)
{
	size_t length;
	const char *name = format_name(text, &length), *lacking;
	const struct schema_event *schema = name ? schema_find(system, name, length) : NULL;
	struct entry entry;
	int id;

	if (!name)
		return problem_set(problem, -EINVAL, "an event format of the system %s has no name",
				   system);
	if (!schema)
		return 0;
	id = format_id(text);
	if (id < 0 || strlen(text) > FORMAT_SIZE_MAX)
		return problem_set(problem, -EINVAL,
				   "the format of %s has no usable ID, or is over %zu KiB",
				   schema->name, FORMAT_SIZE_MAX / KIB);
	if (catalog->by_id[id])
		return problem_set(problem, -EEXIST, "%s has the id %d, which is taken",
				   schema->name, id);
	if (catalog->count == ENTRIES_MAX)
		return problem_set(
			problem, -E2BIG,
			"there are more than %d formats of the events that vgpumon reads",
			ENTRIES_MAX);
	lacking = binding_init(&entry.binding, schema, text, catalog->layout.big_endian);
	/* Anyone may define a probe with our probe's name. The analysis can do without these. */
	if (lacking && (schema->group == GROUP_PROBE || schema->group == GROUP_DRM ||
			schema->kind == EVENT_IRQ))
		return 0;
	if (lacking)
		return problem_set(problem, -EINVAL, "the format of %s has no usable field %s",
				   schema->name, lacking);
	entry.format = (struct catalog_format){ system, schema->name, text, (unsigned int)id };
	insert(catalog, &entry);
	return 0;
}

void catalog_add_facts(struct catalog *catalog)
{
	const struct schema_event *schema;
	unsigned int id = FACT_ID_BASE;
	struct problem unused;

	for (size_t i = 0; (schema = schema_at(i)); i++) {
		char *text;

		if (schema->group != GROUP_FACT || catalog->by_kind[schema->kind])
			continue;
		while (catalog->by_id[id])
			id--;
		text = binding_fact_format(schema, id);
		catalog_add(catalog, schema->system, text, &unused);
		free(text);
	}
}

const struct page_layout *catalog_layout(const struct catalog *catalog)
{
	return &catalog->layout;
}

const char *catalog_header_page(const struct catalog *catalog)
{
	return catalog->header_page;
}

const struct catalog_format *catalog_format(const struct catalog *catalog, size_t index)
{
	return index < catalog->count ? &catalog->entries[index]->format : NULL;
}

static bool holds(const struct page_record *record, const struct format_field *place)
{
	return record->size >= place->offset + place->size;
}

unsigned int catalog_record_id(const struct catalog *catalog, const struct page_record *record)
{
	if (unlikely(!holds(record, &catalog->id)))
		return 0;
	return (unsigned int)bytes_load(record->data + catalog->id.offset, 2,
					catalog->layout.big_endian);
}

void catalog_set_record_id(const struct catalog *catalog, void *record, unsigned int id)
{
	bytes_store((uint8_t *)record + catalog->id.offset, 2, catalog->layout.big_endian, id);
}

bool catalog_decode(const struct catalog *catalog, const struct page_record *record,
		    struct event *event)
{
	unsigned int index = catalog->by_id[catalog_record_id(catalog, record)];

	if (index)
		return binding_decode(&catalog->entries[index - 1]->binding, record, event);
	if (!holds(record, &catalog->tid))
		return false;
	schema_begin(event, EVENT_OTHER,
		     (int32_t)bytes_load(record->data + catalog->tid.offset, catalog->tid.size,
					 catalog->layout.big_endian));
	return true;
}

size_t catalog_encode_fact(const struct catalog *catalog, const struct event *fact, void *record)
{
	const struct entry *entry;

	if (!kind_is_fact(fact->kind) || !catalog->by_kind[fact->kind])
		return 0;
	entry = catalog->entries[catalog->by_kind[fact->kind] - 1];
	binding_encode(&entry->binding, entry->format.id, fact, record);
	return entry->binding.min_size;
}
