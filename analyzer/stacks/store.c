#include "analyzer/stacks/store.h"

#include <stdlib.h>

#include "shared/text.h"
#include "shared/util.h"

/* The newest records may belong to hitches that have not been judged yet. */
#define RECENT_RECORDS 32

static json_t *text_value(const char *bytes)
{
	char text[TEXT_ESCAPED_SIZE(sizeof(struct stack_frame))];

	return json_string(text_escape(text, sizeof(text), bytes));
}

static struct known_frame *use_frame(struct stacks *stacks, const struct stack_frame *frame)
{
	struct known_frame *known;

	HASH_FIND(hh, stacks->frames, frame, sizeof(*frame), known);
	if (!known) {
		known = memory_zeroed(1, sizeof(*known));
		known->frame = *frame;
		known->value = json_pack(
			"{so so sI so}", "function",
			frame->function[0] ? text_value(frame->function) : json_null(), "file",
			text_value(frame->file), "offset", (json_int_t)frame->offset, "build_id",
			frame->build_id[0] ? text_value(frame->build_id) : json_null());
		HASH_ADD(hh, stacks->frames, frame, sizeof(*frame), known);
	}
	known->uses++;
	return known;
}

static void free_stack(struct stacks *stacks, struct stack *stack)
{
	for (unsigned int i = 0; i < stack->depth && stacks->frames; i++) {
		struct known_frame *known = stack->frames[i];

		if (--known->uses)
			continue;
		HASH_DEL(stacks->frames, known);
		json_decref(known->value);
		free(known);
	}
	stacks->link_count -= stack->depth;
	free(stack);
}

static void remove_record(struct stacks *stacks, struct stack_record *record)
{
	for (unsigned int i = 0; i < record->count; i++)
		free_stack(stacks, record->stacks[i]);
	DL_DELETE(stacks->records, record);
	stacks->record_count--;
	free(record);
}

void stacks_exit(struct stacks *stacks)
{
	while (stacks->records)
		remove_record(stacks, stacks->records);
}

static bool is_fuller_than(const struct stacks *stacks, size_t quarters)
{
	return stacks->record_count >= STACKS_RECORDS_MAX / 4 * quarters ||
	       HASH_COUNT(stacks->frames) >= STACKS_FRAMES_MAX / 4 * quarters ||
	       stacks->link_count >= STACKS_LINKS_MAX / 4 * quarters;
}

static uint64_t span_ns(const struct stack_record *record)
{
	return record->about.waiting ? UINT64_MAX :
				       excess(record->about.until_ns, record->about.from_ns);
}

/* Drops what no hitch needs; and if that is too little, the shortest of the rest. */
static void make_room(struct stacks *stacks)
{
	struct stack_record *record, *next;
	size_t left = stacks->record_count;

	DL_FOREACH(stacks->records, record)
		record->kept = left-- <= RECENT_RECORDS;
	if (stacks->keep_all)
		stacks->keep_all(stacks->context);
	DL_FOREACH_SAFE(stacks->records, record, next)
		if (!record->kept)
			remove_record(stacks, record);
	while (stacks->records && is_fuller_than(stacks, 3)) {
		struct stack_record *shortest = stacks->records;

		DL_FOREACH(stacks->records, record)
			shortest = span_ns(record) < span_ns(shortest) ? record : shortest;
		stacks->evicted += shortest->count;
		remove_record(stacks, shortest);
	}
}

/* The samples of a long gap come a second at a time, and are added to one record. */
static struct stack_record *find_earlier_part(struct stacks *stacks,
					      const struct event_stacks *about)
{
	struct stack_record *record = stacks->records;

	if (!record || about->waiting)
		return NULL;
	for (size_t i = 0; i < MIN(stacks->record_count, RECENT_RECORDS); i++) {
		record = record->prev;
		if (record->about.tid == about->tid && record->about.gap_ns == about->gap_ns &&
		    !record->about.waiting)
			return record;
	}
	return NULL;
}

static void open_record(struct stacks *stacks, const struct event *event)
{
	const struct event_stacks *about = &event->stacks;
	struct stack_record *record;

	if (is_fuller_than(stacks, 4))
		make_room(stacks);
	record = find_earlier_part(stacks, about);
	if (record) {
		record->about.until_ns = MAX(record->about.until_ns, about->until_ns);
		record->about.failure = MAX(record->about.failure, about->failure);
		DL_DELETE(stacks->records, record);
	} else {
		record = memory_zeroed(1, sizeof(*record));
		record->about = *about;
		stacks->record_count++;
	}
	DL_APPEND(stacks->records, record);
	stacks->open = record;
	stacks->open_ns = event->time_ns;
	stacks->next_frame = (struct stack_frame){ 0 };
	stacks->branch_depth = 0;
}

/* In a full record, the least sampled stack gives way, so a frequent one always gets in. */
static void add_stack(struct stacks *stacks, uint64_t samples)
{
	unsigned int depth = stacks->branch_depth, least = 0;
	struct stack_record *record = stacks->open;
	struct stack *stack =
		memory_zeroed(1, sizeof(*stack) + depth * sizeof(struct known_frame *));

	*stack = (struct stack){ .samples = samples, .depth = depth };
	stacks->link_count += depth;
	for (unsigned int i = 0; i < depth; i++)
		stack->frames[i] = use_frame(stacks, &stacks->branch[depth - 1 - i]);
	for (unsigned int i = 0; i < record->count; i++) {
		if (stacks_are_equal(record->stacks[i], stack)) {
			record->stacks[i]->samples += samples;
			free_stack(stacks, stack);
			return;
		}
		least = record->stacks[i]->samples < record->stacks[least]->samples ? i : least;
	}
	if (record->count == STACKS_IN_RECORD_MAX) {
		free_stack(stacks, record->stacks[least]);
		record->stacks[least] = stack;
		stacks->evicted++;
	} else {
		record->stacks[record->count++] = stack;
	}
}

static void note_text(struct stacks *stacks, const struct event_stack_text *part)
{
	struct stack_text_place place = stack_frame_text(&stacks->next_frame, part->which);

	if (part->at > strlen(place.text))
		return;
	memset(place.text + part->at, 0, place.size - part->at);
	memcpy(place.text + part->at, part->text,
	       strnlen(part->text, MIN(FACT_TEXT_SIZE, place.size - part->at - 1)));
}

static void note_frame(struct stacks *stacks, const struct event *event)
{
	const struct event_stack_frame *frame = &event->stack_frame;

	/* If the recording lacks part of the tree, the rest would hang in the wrong place. */
	if (event->time_ns != stacks->open_ns ||
	    frame->depth > MIN(stacks->branch_depth, STACK_DEPTH_MAX - 1))
		stacks->open = NULL;
	if (!stacks->open)
		return;
	stacks->next_frame.offset = frame->offset;
	stacks->branch[frame->depth] = stacks->next_frame;
	stacks->branch_depth = frame->depth + 1;
	if (frame->samples)
		add_stack(stacks, frame->samples);
}

void stacks_note(struct stacks *stacks, const struct event *event)
{
	if (event->kind == EVENT_STACK_PROBE)
		stacks->sampling = event->probe;
	else if (event->kind == EVENT_STACKS)
		open_record(stacks, event);
	else if (event->kind == EVENT_STACK_TEXT)
		note_text(stacks, &event->stack_text);
	else if (event->kind == EVENT_STACK_FRAME)
		note_frame(stacks, event);
}
