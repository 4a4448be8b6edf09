#include "collector/pages/scrub.h"

#include <stdio.h>
#include <stdlib.h>

#include "collector/events/schema.h"
#include "shared/memory.h"

/* Every record begins with its id, its flags and its task. */
#define COMMON_SIZE 8
#define FIELDS_MAX 24
/* The lowest address of any kernel, on 32 bits with the smallest user space. */
#define ADDRESS_MIN (UINT64_C(1) << 30)
/* A terminal has two items of work. Beyond this many, the oldest is numbered anew. */
#define WORKS_MAX 512

enum treatment {
	KEEP,
	KEEP_STRING,
	KEEP_LOCATED_STRING, /* the field holds the string's place and length */
	DROP_ADDRESS,
	NUMBER_WORK,
};

struct field {
	uint32_t offset, size;
	enum treatment treatment;
};

struct shape {
	unsigned int field_count;
	struct field fields[FIELDS_MAX];
};

struct scrubber {
	struct page_layout layout;
	struct shape *shapes;
	size_t shape_count;
	uint16_t by_id[UINT16_MAX + 1]; /* an index into shapes, plus 1 */
	uint64_t works[WORKS_MAX],
		work_count; /* the address that number n + 1 stands for is at n */
	uint8_t *original; /* of the record in hand */
};

struct scrubber *scrubber_new(const struct page_layout *layout)
{
	struct scrubber *scrubber = memory_zeroed(1, sizeof(*scrubber));

	scrubber->layout = *layout;
	scrubber->original = memory_zeroed(1, layout->size);
	return scrubber;
}

void scrubber_free(struct scrubber *scrubber)
{
	free(scrubber->shapes);
	free(scrubber->original);
	free(scrubber);
}

static bool is_read(const struct schema_event *schema, const char *name)
{
	for (const struct schema_field *field = schema->fields; field->name; field++)
		if (!strcmp(field->name, name))
			return true;
	return false;
}

/* The kernel declares an address as a pointer or an unsigned long. */
static enum treatment choose(const struct schema_event *schema, const char *declaration,
			     uint32_t size)
{
	const char *space = strrchr(declaration, ' '), *name = space ? space + 1 : declaration;

	if (strstr(declaration, "__data_loc "))
		return size == 4 ? KEEP_LOCATED_STRING : KEEP;
	if (strchr(declaration, '['))
		return strstr(declaration, "char ") ? KEEP_STRING : KEEP;
	if (!bytes_is_integer_size(size))
		return KEEP;
	if (is_read(schema, name))
		return schema->kind == EVENT_WORK_QUEUED || schema->kind == EVENT_WORK_BEGIN ?
			       NUMBER_WORK :
			       KEEP;
	return strchr(declaration, '*') || (strstr(declaration, "unsigned long ") &&
					    !strstr(declaration, "long long")) ?
		       DROP_ADDRESS :
		       KEEP;
}

static void learn_shape(struct shape *shape, const struct catalog_format *format)
{
	const struct schema_event *schema =
		schema_find(format->system, format->name, strlen(format->name));

	*shape = (struct shape){ 0 };
	for (const char *line = format->text;
	     shape->field_count < FIELDS_MAX && (line = strstr(line + 1, "\tfield:"));) {
		struct field *field = &shape->fields[shape->field_count];
		char declaration[128];

		/* NOLINTNEXTLINE(cert-err34-c): each use checks the numbers against its record. */
		if (sscanf(line, " field:%127[^;]; offset:%u; size:%u", declaration, &field->offset,
			   &field->size) != 3 ||
		    field->offset < COMMON_SIZE)
			continue;
		field->treatment = choose(schema, declaration, field->size);
		shape->field_count++;
	}
}

void scrubber_learn(struct scrubber *scrubber, const struct catalog *catalog)
{
	const struct catalog_format *format;

	while ((format = catalog_format(catalog, scrubber->shape_count))) {
		scrubber->shapes = memory_resize(scrubber->shapes, scrubber->shape_count + 1,
						 sizeof(*scrubber->shapes));
		learn_shape(&scrubber->shapes[scrubber->shape_count], format);
		scrubber->by_id[format->id] = (uint16_t)++scrubber->shape_count;
	}
}

static uint64_t number_work(struct scrubber *scrubber, uint64_t address)
{
	for (uint64_t n = scrubber->work_count; n > excess(scrubber->work_count, WORKS_MAX); n--)
		if (scrubber->works[(n - 1) % WORKS_MAX] == address)
			return n;
	scrubber->works[scrubber->work_count % WORKS_MAX] = address;
	return ++scrubber->work_count;
}

static void restore(struct scrubber *scrubber, struct field field, uint8_t *record, uint32_t size)
{
	const uint8_t *from = scrubber->original + MIN(field.offset, size);
	bool big_endian = scrubber->layout.big_endian;
	uint64_t value;

	if ((uint64_t)field.offset + field.size > size)
		return;
	if (field.treatment == KEEP_STRING)
		field.size = (uint32_t)strnlen((const char *)from, field.size);
	if (field.treatment == KEEP || field.treatment == KEEP_STRING) {
		memcpy(record + field.offset, from, field.size);
		return;
	}
	value = bytes_load(from, field.size, big_endian);
	if (field.treatment == NUMBER_WORK)
		value = number_work(scrubber, value);
	else if (field.treatment == DROP_ADDRESS && value >= ADDRESS_MIN)
		value = 0;
	bytes_store(record + field.offset, field.size, big_endian, value);
	if (field.treatment == KEEP_LOCATED_STRING && (value & 0xffff) + (value >> 16) <= size)
		memcpy(record + (value & 0xffff), scrubber->original + (value & 0xffff),
		       strnlen((const char *)scrubber->original + (value & 0xffff), value >> 16));
}

void scrubber_clean(struct scrubber *scrubber, void *page)
{
	struct page_record record;
	struct page_walk walk;

	page_wipe_unused(&scrubber->layout, page);
	page_walk_init(&walk, &scrubber->layout, page);
	while (page_walk_next(&walk, &record) > 0) {
		uint8_t *data = (uint8_t *)record.data;
		unsigned int index;

		if (record.size <= COMMON_SIZE)
			continue;
		index = scrubber->by_id[bytes_load(data, 2, scrubber->layout.big_endian)];
		memcpy(scrubber->original, data, record.size);
		memset(data + COMMON_SIZE, 0, record.size - COMMON_SIZE);
		for (unsigned int i = 0; index && i < scrubber->shapes[index - 1].field_count; i++)
			restore(scrubber, scrubber->shapes[index - 1].fields[i], data, record.size);
	}
}
