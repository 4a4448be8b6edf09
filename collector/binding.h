/* Where one kernel puts the fields of one event of the registry, and how to decode its records. */
#pragma once

#include "collector/format.h"
#include "collector/page.h"
#include "collector/schema.h"
#include "collector/task_state.h"

/* Covers every state that a kernel since 4.14 reports. */
#define BINDING_STATES 257

struct binding {
	const struct schema_event *schema;
	struct format_field id, flags, tid, fields[SCHEMA_FIELDS_MAX];
	uint32_t min_size;
	bool big_endian;
	bool complete; /* no optional field is missing */
	bool plain; /* this machine's byte order, whole names in place, and 32-bit numbers */
	struct task_state_bits state_bits;
	uint8_t states[BINDING_STATES];
};

/* NULL, or the name of a field that @format lacks or gives an impossible shape. */
const char *binding_init(struct binding *binding, const struct schema_event *schema,
			 const char *format, bool big_endian);
/* As catalog_decode(). */
bool binding_decode(const struct binding *binding, const struct page_record *record,
		    struct event *event);
/* Only for a format from binding_fact_format(). Fills min_size bytes. */
void binding_encode(const struct binding *binding, unsigned int id, const struct event *fact,
		    uint8_t *record);
/* Format text, as a kernel would give it, for one of our facts. The caller frees it. */
char *binding_fact_format(const struct schema_event *schema, unsigned int id);
