#include "collector/events/binding.h"

#include <stdio.h>

#include "shared/memory.h"

static bool is_number(const struct format_field *place)
{
	return place->found && !place->dynamic && bytes_is_integer_size(place->size);
}

static bool is_usable(const struct schema_field *field, const struct format_field *place)
{
	if (field->type == FIELD_TEXT || field->type == FIELD_WORDS)
		return place->found && (!place->dynamic || place->size == 4);
	return is_number(place);
}

static bool is_plain(const struct schema_field *field, const struct format_field *place)
{
	if (field->type == FIELD_TEXT)
		return !place->dynamic && place->size == TASK_NAME_SIZE;
	/* A state is a long, of which only the low half matters. */
	return place->size == 4 || (field->type == FIELD_STATE && place->size == 8);
}

static void find_field(struct binding *binding, const char *format, const char *name,
		       struct format_field *place)
{
	*place = format_find_field(format, name);
	binding->min_size = MAX(binding->min_size, place->offset + place->size);
}

const char *binding_init(struct binding *binding, const struct schema_event *schema,
			 const char *format, bool big_endian)
{
	bool plain;

	*binding = (struct binding){ .schema = schema, .big_endian = big_endian, .complete = true };
	find_field(binding, format, "common_type", &binding->id);
	find_field(binding, format, "common_pid", &binding->tid);
	find_field(binding, format, "common_flags", &binding->flags);
	if (!is_number(&binding->id) || binding->id.size != 2)
		return "common_type";
	if (!is_number(&binding->tid))
		return "common_pid";
	plain = !big_endian && !HOST_BIG_ENDIAN && binding->tid.size == 4 &&
		binding->flags.size == 1;
	for (size_t i = 0; schema->fields[i].name; i++) {
		const struct schema_field *field = &schema->fields[i];
		struct format_field *place = &binding->fields[i];

		if (field->type == FIELD_UNUSED)
			continue;
		find_field(binding, format, field->name, place);
		if (!place->found && field->optional)
			binding->complete = false;
		else if (!is_usable(field, place))
			return field->name;
		plain &= is_plain(field, place);
	}
	if (plain && (schema->kind == EVENT_SWITCH || schema->kind == EVENT_WAKING))
		binding->fast_kind = schema->kind;
	task_state_learn(&binding->state_bits, format);
	for (uint32_t state = 0; state < BINDING_STATES; state++)
		binding->states[state] = (uint8_t)task_state_from_bits(&binding->state_bits, state);
	return NULL;
}

static uint64_t load_number(const struct format_field *place, const uint8_t *data, bool big_endian)
{
	uint64_t value = bytes_load(data + place->offset, place->size, big_endian);
	uint64_t sign = UINT64_C(1) << (8 * place->size - 1);

	return place->is_signed ? (value ^ sign) - sign : value;
}

static bool decode_array(const struct binding *binding, size_t index,
			 const struct page_record *record, struct event *event)
{
	const struct schema_field *field = &binding->schema->fields[index];
	const struct format_field *place = &binding->fields[index];
	uint32_t offset = place->offset, size = place->size;

	if (place->dynamic) {
		uint32_t where =
			(uint32_t)bytes_load(record->data + offset, 4, binding->big_endian);

		offset = (where & 0xffff) + (place->relative ? offset + size : 0);
		size = where >> 16;
		if (offset + size > record->size)
			return false;
	}
	if (field->type == FIELD_TEXT)
		schema_set_text(event, field, record->data + offset, size);
	else
		schema_set_words(event, record->data + offset, size);
	return true;
}

bool binding_decode_any(const struct binding *binding, const struct page_record *record,
			struct event *event)
{
	const struct schema_field *field = binding->schema->fields;

	if (record->size < binding->min_size)
		return false;
	schema_begin(event, binding->schema->kind,
		     (int32_t)load_number(&binding->tid, record->data, binding->big_endian));
	if (binding->flags.size == 1 && event_from_guest(event))
		event->irq = irq_context_from_flags(record->data[binding->flags.offset]);
	for (size_t i = 0; field->name; i++, field++) {
		uint64_t value;

		if (!binding->fields[i].found)
			continue;
		if (field->type == FIELD_TEXT || field->type == FIELD_WORDS) {
			if (!decode_array(binding, i, record, event))
				return false;
			continue;
		}
		value = load_number(&binding->fields[i], record->data,
				    binding->big_endian && field->type != FIELD_WIRE);
		if (field->type == FIELD_STATE)
			value = task_state_from_bits(&binding->state_bits, (uint32_t)value);
		schema_set_number(event, field, value);
	}
	return schema_finish(binding->schema, event, binding->complete);
}

void binding_encode(const struct binding *binding, unsigned int id, const struct event *fact,
		    uint8_t *record)
{
	const struct schema_field *field = binding->schema->fields;
	bool big_endian = binding->big_endian;

	memset(record, 0, binding->min_size);
	bytes_store(record + binding->id.offset, binding->id.size, big_endian, id);
	bytes_store(record + binding->tid.offset, binding->tid.size, big_endian,
		    (uint32_t)fact->tid);
	for (const struct format_field *place = binding->fields; field->name; field++, place++) {
		const char *text = (const char *)fact + field->offset;

		if (field->type == FIELD_TEXT)
			memcpy(record + place->offset, text, strnlen(text, place->size - 1));
		else
			bytes_store(record + place->offset, place->size, big_endian,
				    schema_number(fact, field));
	}
}

static void print_declaration(FILE *out, const struct schema_field *field, unsigned int offset)
{
	bool is_signed = field->type == FIELD_SIGNED;

	if (field->type == FIELD_TEXT)
		fprintf(out, "\tfield:char %s[%u];", field->name, field->size);
	else
		fprintf(out, "\tfield:%c%u %s;", is_signed ? 's' : 'u', 8U * field->size,
			field->name);
	fprintf(out, "\toffset:%u;\tsize:%u;\tsigned:%d;\n", offset, field->size, is_signed);
}

static const char *conversion(const struct schema_field *field)
{
	if (field->type == FIELD_TEXT)
		return "%s";
	if (field->type == FIELD_SIGNED)
		return "%d";
	return field->size == 8 ? "%llu" : "%u";
}

char *binding_fact_format(const struct schema_event *schema, unsigned int id)
{
	const struct schema_field *field;
	unsigned int offset = 8;
	char *text = NULL;
	size_t size;
	FILE *out = memory_check(open_memstream(&text, &size));

	fprintf(out,
		"name: %s\nID: %u\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n",
		schema->name, id);
	for (field = schema->fields; field->name; offset += field->size, field++)
		print_declaration(out, field, offset);
	fputs("\nprint fmt: \"", out);
	for (field = schema->fields; field->name; field++)
		fprintf(out, "%s=%s%s", field->name, conversion(field), field[1].name ? " " : "\"");
	for (field = schema->fields; field->name; field++)
		fprintf(out, ", REC->%s", field->name);
	fputc('\n', out);
	fclose(out);
	return memory_check(text);
}
