#include "collector/file/perfetto/bundle.h"

#include <stdlib.h>

#include "collector/events/schema.h"
#include "shared/memory.h"
#include "shared/util.h"

/* Perfetto starts a new bundle before it has more names than this. */
#define NAMES_MAX 4096

static uint64_t take(struct bundle *bundle, unsigned int column)
{
	uint64_t value;

	bundle->malformed |= !wire_varint(&bundle->columns[column], &value);
	return value;
}

static void take_name(struct bundle *bundle, unsigned int column, char name[TASK_NAME_SIZE])
{
	uint64_t index = take(bundle, column);

	if (index < bundle->name_count)
		memcpy(name, bundle->names[index].at,
		       strnlen((const char *)bundle->names[index].at,
			       MIN(wire_size(bundle->names[index]), TASK_NAME_SIZE - 1)));
	else
		bundle->malformed = true;
}

/* A column's first time is whole, and each later one is the step from the one before. */
static bool take_time(struct bundle *bundle, unsigned int column, enum event_kind kind,
		      struct event *event)
{
	if (!wire_size(bundle->columns[column]))
		return false;
	schema_begin(event, kind, 0);
	event->time_ns += take(bundle, column);
	return true;
}

static bool take_switch(struct bundle *bundle, struct event *event)
{
	if (!take_time(bundle, COMPACT_SWITCH_TIME, EVENT_SWITCH, event))
		return false;
	event->sw.prev_state = task_state_from_bits(
		&bundle->decoder->states, (uint32_t)take(bundle, COMPACT_SWITCH_PREV_STATE));
	event->sw.next_tid = (int32_t)take(bundle, COMPACT_SWITCH_NEXT_PID);
	event->sw.next_prio = (int32_t)take(bundle, COMPACT_SWITCH_NEXT_PRIO);
	take_name(bundle, COMPACT_SWITCH_NEXT_COMM, event->sw.next_name);
	return true;
}

static bool take_waking(struct bundle *bundle, struct event *event)
{
	if (!take_time(bundle, COMPACT_WAKING_TIME, EVENT_WAKING, event))
		return false;
	event->task.tid = (int32_t)take(bundle, COMPACT_WAKING_PID);
	event->task.target_cpu = (int32_t)take(bundle, COMPACT_WAKING_TARGET_CPU);
	event->task.prio = (int32_t)take(bundle, COMPACT_WAKING_PRIO);
	take_name(bundle, COMPACT_WAKING_COMM, event->task.name);
	if (wire_size(bundle->columns[COMPACT_WAKING_FLAGS])) /* older versions lack it */
		event->irq =
			irq_context_from_flags((unsigned int)take(bundle, COMPACT_WAKING_FLAGS));
	return true;
}

static bool take_message(struct bundle *bundle, struct event *event)
{
	struct wire_field field;

	while (wire_next(&bundle->messages, &field)) {
		if (field.number == BUNDLE_EVENT) {
			bundle->malformed |=
				!perfetto_decode_event(bundle->decoder, field.bytes, event);
			return true;
		}
	}
	return false;
}

static void advance(struct bundle *bundle, enum bundle_part part)
{
	static bool (*const takers[BUNDLE_PARTS])(
		struct bundle *, struct event *) = { take_message, take_switch, take_waking };

	bundle->has_next[part] = takers[part](bundle, &bundle->next[part]);
	bundle->malformed |= bundle->next[part].time_ns >= TIME_MAX_NS;
}

static void read_columns(struct bundle *bundle, struct wire compact)
{
	struct wire_field field;

	while (wire_next(&compact, &field)) {
		if (field.number != COMPACT_NAME) {
			bundle->columns[field.number < COMPACT_FIELDS ? field.number : 0] =
				field.bytes;
		} else if (bundle->name_count < NAMES_MAX) {
			if (powerof2(bundle->name_count))
				bundle->names = memory_resize(bundle->names, 2 * bundle->name_count,
							      sizeof(*bundle->names));
			bundle->names[bundle->name_count++] = field.bytes;
		}
	}
	bundle->malformed |= compact.malformed;
}

static void choose_first(struct bundle *bundle)
{
	enum bundle_part first = BUNDLE_PARTS;

	for (enum bundle_part part = 0; part < BUNDLE_PARTS && !bundle->malformed; part++)
		if (bundle->has_next[part] &&
		    (first == BUNDLE_PARTS ||
		     bundle->next[part].time_ns < bundle->next[first].time_ns))
			first = part;
	bundle->first = first;
}

void bundle_init(struct bundle *bundle, const struct perfetto_decoder *decoder, struct wire message)
{
	struct wire_field field;

	*bundle = (struct bundle){ decoder, .messages = message };
	while (wire_next(&message, &field))
		if (field.number == BUNDLE_COMPACT_SCHED)
			read_columns(bundle, field.bytes);
	bundle->malformed |= message.malformed;
	for (enum bundle_part part = 0; part < BUNDLE_PARTS; part++)
		advance(bundle, part);
	choose_first(bundle);
}

void bundle_exit(struct bundle *bundle)
{
	free(bundle->names);
}

void bundle_advance(struct bundle *bundle)
{
	advance(bundle, bundle->first);
	choose_first(bundle);
}
