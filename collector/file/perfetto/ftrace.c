#include "collector/file/perfetto/ftrace.h"

#include "collector/file/text/scan.h"
#include "shared/io/perfetto_fields.h"
#include "shared/util.h"

void perfetto_decoder_init(struct perfetto_decoder *decoder)
{
	perfetto_layouts_init(&decoder->layouts);
	/* These are the bits since Linux 4.14, which is older than virtio-gpu's events. */
	task_state_learn(&decoder->states, "");
}

/* A generic event and the description of a message both have a name and a list of named fields. */
static const struct schema_event *schema_named_in(struct wire message)
{
	struct wire name = wire_find(message, GENERIC_NAME).bytes;

	return perfetto_schema_named((const char *)name.at, wire_size(name));
}

static struct wire find_named(struct wire message, const char *name)
{
	struct wire_field field;

	while (wire_next(&message, &field)) {
		struct wire key = wire_find(field.bytes, GENERIC_FIELD_NAME).bytes;

		if (field.number == GENERIC_FIELD && wire_size(key) == strlen(name) &&
		    !memcmp(key.at, name, strlen(name)))
			return field.bytes;
	}
	return message;
}

void perfetto_decoder_learn(struct perfetto_decoder *decoder, struct wire description)
{
	struct wire message = wire_find(description, DESCRIPTION_MESSAGE).bytes;
	struct perfetto_layouts *layouts = &decoder->layouts;
	struct perfetto_layout layout = {
		schema_named_in(message),
		(uint32_t)wire_find(description, DESCRIPTION_NUMBER).value,
		{ 0 }
	};

	if (!layout.schema || layouts->count == ARRAY_SIZE(layouts->all) ||
	    perfetto_layout_find(layouts, layout.number))
		return;
	for (size_t i = 0; layout.schema->fields[i].name; i++)
		layout.fields[i] =
			(uint8_t)wire_find(find_named(message, layout.schema->fields[i].name),
					   DESCRIPTION_FIELD_NUMBER)
				.value;
	layouts->all[layouts->count++] = layout;
}

/* Its number is 0 if the generic event has no such field. */
static struct wire_field generic_value(struct wire message, const char *name)
{
	struct wire named = find_named(message, name);
	struct wire_field value;

	while (wire_next(&named, &value))
		if (value.number != GENERIC_FIELD_NAME)
			return value;
	return (struct wire_field){ .bytes = named };
}

/* A string must be UTF-8, so vgpumon writes the bytes that are not printable as "\xNN". */
static size_t unescape(uint8_t *bytes, size_t room, struct wire string)
{
	const char *at = (const char *)string.at, *end = (const char *)string.end;
	size_t size = 0;

	while (size < room && at < end) {
		bool escaped = *at == '\\' && end - at >= 4 && at[1] == 'x' &&
			       (text_digit(at[2]) | text_digit(at[3])) < 16;

		bytes[size++] = (uint8_t)(escaped ? text_digit(at[2]) << 4 | text_digit(at[3]) :
						    (uint8_t)*at);
		at += escaped ? 4 : 1;
	}
	return size;
}

/* vgpumon writes a command's body as words in hexadecimal. Perfetto leaves it out. */
static void decode_words(struct wire string, struct event_body *body)
{
	struct slice text = { (const char *)string.at, (const char *)string.end };
	uint64_t word;

	for (; body->count < BODY_WORDS && text_take_digits(&text, 16, &word);
	     text_take(&text, " "))
		body->word[body->count++] = (uint32_t)word;
}

/* @layout is NULL for a generic event. */
static bool decode_fields(const struct perfetto_decoder *decoder, const struct schema_event *schema,
			  const struct perfetto_layout *layout, struct wire message,
			  struct event *event)
{
	uint8_t text[FACT_TEXT_SIZE];
	bool complete = true;

	event->kind = (uint8_t)schema->kind;
	event->derived = !layout && generic_value(message, PERFETTO_DERIVED).value;
	for (size_t i = 0; schema->fields[i].name; i++) {
		const struct schema_field *field = &schema->fields[i];
		struct wire_field found = layout ? wire_find(message, layout->fields[i]) :
						   generic_value(message, field->name);

		complete &= found.number || !field->optional;
		if (field->type == FIELD_TEXT)
			schema_set_text(event, field, text,
					unescape(text, field->size, found.bytes));
		else if (field->type == FIELD_STATE)
			event->sw.prev_state =
				task_state_from_bits(&decoder->states, (uint32_t)found.value);
		else if (field->type == FIELD_WORDS)
			decode_words(found.bytes, &event->body);
		else if (field->type != FIELD_UNUSED)
			schema_set_number(event, field, found.value);
	}
	return schema_finish(schema, event, complete);
}

static bool decode_body(const struct perfetto_decoder *decoder, struct wire_field body,
			struct event *event)
{
	const struct perfetto_layout *layout = perfetto_layout_find(&decoder->layouts, body.number);
	const struct schema_event *schema = layout ? layout->schema : NULL;
	struct wire rest = body.bytes;
	struct wire_field field;

	if (!layout && body.number == FTRACE_GENERIC)
		schema = schema_named_in(body.bytes);
	if (!schema)
		return true;
	while (wire_next(&rest, &field))
		continue;
	return !rest.malformed && decode_fields(decoder, schema, layout, body.bytes, event);
}

bool perfetto_decode_event(const struct perfetto_decoder *decoder, struct wire message,
			   struct event *event)
{
	struct wire_field field, body = { .bytes = message };

	memset(event, 0, sizeof(*event));
	while (wire_next(&message, &field)) {
		if (field.number == FTRACE_TIMESTAMP)
			event->time_ns = field.value;
		else if (field.number == FTRACE_PID)
			event->tid = (int32_t)field.value;
		else if (field.number == FTRACE_COMMON_FLAGS)
			event->irq = irq_context_from_flags((unsigned int)field.value);
		else
			body = field;
	}
	return !message.malformed && decode_body(decoder, body, event);
}
