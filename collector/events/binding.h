/* Where one kernel puts the fields of one event of the registry, and how to decode its records. */
#pragma once

#include "collector/events/format.h"
#include "collector/events/schema.h"
#include "collector/events/task_state.h"
#include "collector/pages/page.h"

/* Covers every state that a kernel since 4.14 reports. */
#define BINDING_STATES 257

struct binding {
	const struct schema_event *schema;
	struct format_field id, flags, tid, fields[SCHEMA_FIELDS_MAX];
	uint32_t min_size;
	bool big_endian;
	bool complete; /* no optional field is missing */
	uint8_t fast_kind; /* SWITCH or WAKING if little-endian with the usual sizes; or else OTHER
			    */
	struct task_state_bits state_bits;
	uint8_t states[BINDING_STATES];
};

/* NULL, or the name of a field that @format lacks or gives an impossible shape. */
const char *binding_init(struct binding *binding, const struct schema_event *schema,
			 const char *format, bool big_endian);
/* binding_decode(), for any event and any layout. */
bool binding_decode_any(const struct binding *binding, const struct page_record *record,
			struct event *event);
/* Only for a format from binding_fact_format(). Fills min_size bytes. */
void binding_encode(const struct binding *binding, unsigned int id, const struct event *fact,
		    uint8_t *record);
/* Format text, as a kernel would give it, for one of our facts. The caller frees it. */
char *binding_fact_format(const struct schema_event *schema, unsigned int id);

/* Copies a task's name and zeroes the rest, where kernels leave the end of an earlier name. */
static inline void binding_copy_name(char *to, const uint8_t *from)
{
	typedef int8_t bytes __attribute__((vector_size(TASK_NAME_SIZE)));
	typedef uint64_t halves __attribute__((vector_size(TASK_NAME_SIZE)));
	halves name, ended;

	memcpy(&name, from, sizeof(name));
	name &= (halves){ UINT64_MAX, UINT64_MAX >> 8 };
	/* In each half, x | -x sets every byte from the first zero on. */
	ended = (halves)((bytes)name == 0);
	ended |= -ended;
	ended |= -((halves){ 0, ended[0] } >> 63);
	name &= ~ended;
	memcpy(to, &name, sizeof(name));
}

static inline int32_t binding_int(const uint8_t *data, const struct format_field *place)
{
	return (int32_t)bytes_load(data + place->offset, 4, false);
}

/* As catalog_decode(). Switches and wake-ups are nearly all of a busy trace, so they are inline. */
static inline bool binding_decode(const struct binding *binding, const struct page_record *record,
				  struct event *restrict event)
{
	const struct format_field *places = binding->fields;
	const uint8_t *data = record->data;

	if (unlikely(binding->fast_kind == EVENT_OTHER || record->size < binding->min_size))
		return binding_decode_any(binding, record, event);
	if (binding->fast_kind == EVENT_SWITCH) {
		uint32_t state = (uint32_t)binding_int(data, &places[3]);

		if (unlikely(state >= BINDING_STATES))
			return binding_decode_any(binding, record, event);
		binding_copy_name(event->sw.prev_name, data + places[0].offset);
		event->sw.prev_tid = binding_int(data, &places[1]);
		event->sw.prev_prio = binding_int(data, &places[2]);
		event->sw.prev_state = binding->states[state];
		binding_copy_name(event->sw.next_name, data + places[4].offset);
		event->sw.next_tid = binding_int(data, &places[5]);
		event->sw.next_prio = binding_int(data, &places[6]);
	} else {
		event->task = (struct event_task){ .tid = binding_int(data, &places[1]),
						   .prio = binding_int(data, &places[2]),
						   .target_cpu = binding_int(data, &places[3]) };
		binding_copy_name(event->task.name, data + places[0].offset);
	}
	event->tid = binding_int(data, &binding->tid);
	event->kind = binding->fast_kind;
	event->irq = irq_context_from_flags(data[binding->flags.offset]);
	event->derived = false;
	return true;
}
