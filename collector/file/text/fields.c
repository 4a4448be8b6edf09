#include "collector/file/text/fields.h"

#include <ctype.h>

#include "collector/events/task_state.h"
#include "shared/util.h"

static inline bool take_name(struct slice *text, const char *name)
{
	const char *at = text->at;

	for (; *name; name++, at++)
		if (at == text->end || *at != *name)
			return false;
	if (at == text->end || *at != '=')
		return false;
	text->at = at + 1;
	return true;
}

/* Moves past "NAME=", if @text starts with it. */
static inline bool take_key(struct slice *text, const struct schema_field *field)
{
	return take_name(text, field->name) || (field->label && take_name(text, field->label));
}

/* Steps over fields that we have no use for, but only on the way to one that must be there. */
static bool find_key(struct slice *text, const struct schema_field *field)
{
	text_take_spaces(text);
	while (!take_key(text, field))
		if (field->optional || !text_take_through(text, " "))
			return false;
	return true;
}

/* trace-cmd's raw form of an array, "ARRAY[01, ff]". Returns how many bytes were kept, or -1. */
static int take_bytes(struct slice *text, uint8_t *bytes, size_t room)
{
	struct slice rest = *text;
	size_t count = 0;
	uint64_t value;

	if (!text_take(&rest, "ARRAY["))
		return -1;
	do {
		if (!text_take_digits(&rest, 16, &value))
			return -1;
		if (count < room)
			bytes[count++] = (uint8_t)value;
	} while (text_take(&rest, ", "));
	if (!text_take(&rest, "]"))
		return -1;
	*text = rest;
	return (int)count;
}

/* A name may contain the next key. The real key is the last one within the name's greatest size. */
static const char *find_text_end(struct slice text, const struct schema_field *field)
{
	size_t reach = field->size ? field->size - 1U : text_length(text);
	const char *end = NULL;

	for (const char *at = text.at; (at = memchr(at, ' ', (size_t)(text.end - at))); at++) {
		if (end && (size_t)(at - text.at) > reach)
			break;
		if (take_key(&(struct slice){ at + 1, text.end }, field + 1))
			end = at;
	}
	return end;
}

static bool take_text(struct slice *text, const struct schema_field *field, struct event *event)
{
	uint8_t bytes[FACT_TEXT_SIZE];
	struct slice rest = *text;
	int count = take_bytes(&rest, bytes, sizeof(bytes));
	const char *end = count >= field->size ? rest.at : NULL;

	if (end && field->type == FIELD_TEXT)
		schema_set_text(event, field, bytes, (size_t)count);
	if (!end) {
		end = field[1].name ? find_text_end(*text, field) : text->end;
		if (end && field->type == FIELD_TEXT)
			schema_set_text(event, field, text->at, (size_t)(end - text->at));
	}
	if (end)
		text->at = end;
	return end;
}

/*
 * The kernel's "fields" option prints each number twice, as "0x3f (63)". New kernels print a symbol
 * in place of the first if the number is its address, as "release_work+0x0/0x20 (-2121354432)".
 */
static bool take_number(struct slice *text, unsigned int base, uint64_t *value)
{
	bool found = text_take_number(text, base, value);
	struct slice rest = *text;
	uint64_t again;
	bool is_symbol;

	while (rest.at < rest.end && *rest.at != ' ')
		rest.at++;
	is_symbol = rest.at > text->at;
	if (!text_take(&rest, " (") || !text_take_number(&rest, 10, &again) ||
	    !text_take(&rest, ")"))
		return found;
	*text = rest;
	*value = is_symbol ? again : *value;
	return true;
}

static bool take_words(struct slice *text, struct event *event)
{
	uint8_t bytes[sizeof(event->body.word)];
	int count = take_bytes(text, bytes, sizeof(bytes));
	uint64_t value, all = 0;

	if (count >= 0) {
		schema_set_words(event, bytes, (size_t)count);
		return true;
	}
	if (!text_take(text, "{"))
		return text_take(text, "(fault)") || text_take(text, "<INVALID-SIZE>") ||
		       text_take_number(text, 10, &value);
	do {
		if (!text_take_number(text, 10, &value))
			return false;
		if (event->body.count < BODY_WORDS)
			event->body.word[event->body.count++] = (uint32_t)value;
		all |= value;
	} while (text_take(text, ","));
	/* Without -R, trace-cmd prints zeros whatever the record holds. */
	if (!all || all > UINT32_MAX)
		event->body = (struct event_body){ .type = event->body.type };
	return text_take(text, "}");
}

/*
 * Text does not give the kernel's version, but the state 64 depends on it: it meant dead before
 * 4.14, and means parked now. The states 16, 32, 128 and 256 show that the kernel is a newer one.
 */
static enum end_state state_from_number(struct text_fields *seen, uint64_t state)
{
	static const struct task_state_bits old = { .of = { [END_SLEEPING] = 1,
							    [END_BLOCKED] = 2,
							    [END_STOPPED] = 4 | 8,
							    [END_DEAD] = 16 | 32 | 64 } };

	seen->since_4_14 |= state == 16 || state == 32 || state == 128 || state == 256;
	if (state == 128 || (state == 64 && seen->since_4_14))
		return END_IDLE;
	/* An old kernel's idle thread is D with the bit for "no load". */
	if (state == (2 | 1024))
		return END_IDLE;
	return task_state_from_bits(&old, (uint32_t)state);
}

static bool take_state(struct text_fields *seen, struct slice *text, bool plugin, uint32_t *state)
{
	static const char plugin_letters[] = "SDTtZXxW";
	const char *start = text->at;
	uint64_t number = 0;

	if (take_number(text, 10, &number)) {
		*state = state_from_number(seen, number);
		return true;
	}
	for (; text->at < text->end &&
	       (isalpha((unsigned char)*text->at) || *text->at == '|' || *text->at == '+');
	     text->at++) {
		const char *letter = strchr(plugin_letters, *text->at);

		if (letter)
			number |= 1U << (letter - plugin_letters);
	}
	/* The plugin of libtraceevent 1.7 gives the bits the letters that they had long ago. */
	*state = plugin && number ? state_from_number(seen, number) :
				    task_state_from_letters(start, (size_t)(text->at - start));
	return text->at > start;
}

static bool take_value(struct text_fields *seen, struct slice *text,
		       const struct schema_field *field, struct event *event)
{
	uint64_t value;

	switch (field->type) {
	case FIELD_TEXT:
	case FIELD_UNUSED:
		return take_text(text, field, event);
	case FIELD_WORDS:
		return take_words(text, event);
	case FIELD_STATE:
		return take_state(seen, text, false, &event->sw.prev_state);
	default:
		if (!take_number(text, field->type == FIELD_HEX ? 16 : 10, &value))
			return false;
		schema_set_number(event, field, value);
		return text->at == text->end || text_is_space(*text->at) || text_take(text, ",");
	}
}

static bool parse_pairs(struct text_fields *seen, const struct schema_event *schema,
			struct slice text, struct event *event)
{
	uint64_t kind = EVENT_BIT(schema->kind);
	bool complete = true;

	for (const struct schema_field *field = schema->fields; field->name; field++) {
		if (!find_key(&text, field)) {
			/* A kernel prints a field always or never: this line has lost its end. */
			if (!field->optional || (seen->complete_kinds & kind))
				return false;
			complete = false;
		} else if (!take_value(seen, &text, field, event)) {
			return false;
		}
	}
	if (complete)
		seen->complete_kinds |= kind;
	return schema_finish(schema, event, complete);
}

/* "NAME:TID [PRIO]", if the name is @length long. */
static bool take_task_as(struct slice *text, size_t length, char *name, int32_t *tid, int32_t *prio)
{
	struct slice rest = { text->at + length, text->end };
	uint64_t id, priority;

	if (!text_take(&rest, ":") || !text_take_digits(&rest, 10, &id) ||
	    !text_take(&rest, " [") || !text_take_number(&rest, 10, &priority) ||
	    !text_take(&rest, "]"))
		return false;
	memset(name, 0, TASK_NAME_SIZE);
	memcpy(name, text->at, strnlen(text->at, length));
	*tid = (int32_t)id;
	*prio = (int32_t)priority;
	*text = rest;
	return true;
}

/* A name may itself look like all of that, so the longest that fits is tried first. */
static bool take_task(struct slice *text, char *name, int32_t *tid, int32_t *prio)
{
	for (size_t length = MIN(text_length(*text), TASK_NAME_SIZE); length--;)
		if (text->at[length] == ':' && take_task_as(text, length, name, tid, prio))
			return true;
	return false;
}

static bool parse_plugin_switch(struct text_fields *seen, struct slice text,
				struct event_switch *sw)
{
	for (size_t length = MIN(text_length(text), TASK_NAME_SIZE); length--;) {
		struct slice rest = text;

		if (text.at[length] == ':' &&
		    take_task_as(&rest, length, sw->prev_name, &sw->prev_tid, &sw->prev_prio) &&
		    text_take_spaces(&rest) && take_state(seen, &rest, true, &sw->prev_state) &&
		    text_take(&rest, " ==> ") &&
		    take_task(&rest, sw->next_name, &sw->next_tid, &sw->next_prio))
			return true;
	}
	return false;
}

static bool parse_plugin_waking(struct slice text, struct event_task *task)
{
	uint64_t cpu;

	if (!take_task(&text, task->name, &task->tid, &task->prio) ||
	    !text_take_through(&text, "CPU:") || !text_take_digits(&text, 10, &cpu))
		return false;
	task->target_cpu = (int32_t)cpu;
	return true;
}

/* The kernel prints "work struct=ADDRESS" for one event, and "work struct ADDRESS:" for another. */
static bool parse_work(struct slice text, struct event_work *work)
{
	return (text_take(&text, "work struct=") || text_take(&text, "work struct ")) &&
	       text_take_number(&text, 16, &work->id) && text_take_through(&text, " function");
}

/* The forms that are not NAME=VALUE pairs. */
static bool parse_free_form(struct text_fields *seen, struct slice text, struct event *event)
{
	if (event->kind == EVENT_SWITCH)
		return parse_plugin_switch(seen, text, &event->sw);
	if (event->kind == EVENT_WORK_QUEUED || event->kind == EVENT_WORK_BEGIN)
		return parse_work(text, &event->work);
	return (event->kind == EVENT_WAKING || event->kind == EVENT_WAKEUP) &&
	       parse_plugin_waking(text, &event->task);
}

bool text_fields_parse(struct text_fields *seen, const struct schema_event *schema,
		       struct slice text, int32_t tid, struct event *event)
{
	uint64_t kind = EVENT_BIT(schema->kind);

	/* The form that this kind had last time is tried first. */
	for (int tries = 0; tries < 2; tries++) {
		schema_begin(event, schema->kind, tid);
		if (seen->free_form_kinds & kind ? parse_free_form(seen, text, event) :
						   parse_pairs(seen, schema, text, event))
			return true;
		seen->free_form_kinds ^= kind;
	}
	return false;
}

const struct schema_event *text_fields_find(struct text_fields *seen, struct slice name)
{
	size_t length = text_length(name);
	struct text_recent *recent;

	if (!length)
		return NULL;
	recent = &seen->recent[(length + 3 * (size_t)(unsigned char)name.end[-1]) % TEXT_RECENT];
	if (recent->length != length || memcmp(recent->schema->name, name.at, length) != 0) {
		const struct schema_event *schema = schema_find(NULL, name.at, length);

		if (!schema)
			return NULL;
		*recent = (struct text_recent){ schema, length };
	}
	return recent->schema;
}
