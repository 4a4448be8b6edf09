#include "collector/file/perfetto/ftrace.h"

#include "collector/schema.h"
#include "shared/perfetto_fields.h"
#include "shared/util.h"

#define WAKE_NUMBERS WAKING_COMM, WAKING_PID, WAKING_PRIO, WAKING_TARGET_CPU
#define GPU_NUMBERS                                                                       \
	VIRTIO_DEV, VIRTIO_VQ, VIRTIO_TYPE, VIRTIO_FLAGS, VIRTIO_FENCE_ID, VIRTIO_CTX_ID, \
		VIRTIO_NUM_FREE, VIRTIO_SEQNO
#define FENCE_NUMBERS 2, 4, 1, 3

/* Each event's number in FtraceEvent, and those of its fields, in the order of schema.c. */
static const struct known_event {
	uint32_t number;
	const char *name;
	uint8_t fields[SCHEMA_FIELDS_MAX];
} known_events[] = {
	{ FTRACE_SCHED_SWITCH,
	  "sched_switch",
	  { SWITCH_PREV_COMM, SWITCH_PREV_PID, SWITCH_PREV_PRIO, SWITCH_PREV_STATE,
	    SWITCH_NEXT_COMM, SWITCH_NEXT_PID, SWITCH_NEXT_PRIO } },
	{ FTRACE_SCHED_WAKING, "sched_waking", { WAKE_NUMBERS } },
	{ 17, "sched_wakeup", { WAKE_NUMBERS } },
	{ 114, "sched_wakeup_new", { WAKE_NUMBERS } },
	{ FTRACE_VIRTIO_QUEUE, "virtio_gpu_cmd_queue", { GPU_NUMBERS } },
	{ FTRACE_VIRTIO_RESPONSE, "virtio_gpu_cmd_response", { GPU_NUMBERS } },
	{ FTRACE_TASK_NEWTASK, "task_newtask", { NEWTASK_PID, NEWTASK_COMM, NEWTASK_CLONE_FLAGS } },
	{ FTRACE_TASK_RENAME, "task_rename", { RENAME_PID, 2, RENAME_NEWCOMM, 4 } },
	{ 237, "sched_process_exec", { 1, 2, 3 } },
	{ 238, "sched_process_exit", { 1, 2, 4 } },
	{ 36, "irq_handler_entry", { 1, 2 } },
	{ 125, "block_rq_complete", { 0 } },
	{ 409, "drm_vblank_event", { 1, 3 } },
	{ 415, "dma_fence_emit", { FENCE_NUMBERS } },
	{ 416, "dma_fence_signaled", { FENCE_NUMBERS } },
	{ 417, "dma_fence_wait_start", { FENCE_NUMBERS } },
	{ 418, "dma_fence_wait_end", { FENCE_NUMBERS } },
};

/* Perfetto writes an event that it has no message for as a list of named values. */
static struct wire_field find_named(struct wire message, const char *name)
{
	struct wire_field field, value;

	while (wire_next(&message, &field)) {
		struct wire key = wire_find(field.bytes, GENERIC_FIELD_NAME).bytes;

		if (field.number != GENERIC_FIELD || wire_size(key) != strlen(name) ||
		    memcmp(key.at, name, strlen(name)) != 0)
			continue;
		while (wire_next(&field.bytes, &value))
			if (value.number != GENERIC_FIELD_NAME)
				return value;
	}
	return (struct wire_field){ .bytes = message };
}

/* @known is NULL for a list of named values. */
static bool decode_fields(const struct schema_event *schema, const struct known_event *known,
			  struct wire message, const struct task_state_bits *states,
			  struct event *event)
{
	bool complete = true;

	event->kind = (uint8_t)schema->kind;
	for (size_t i = 0; schema->fields[i].name; i++) {
		const struct schema_field *field = &schema->fields[i];
		struct wire_field found = known ? wire_find(message, known->fields[i]) :
						  find_named(message, field->name);

		complete &= found.number || !field->optional;
		if (field->type == FIELD_TEXT)
			schema_set_text(event, field, found.bytes.at, wire_size(found.bytes));
		else if (field->type == FIELD_STATE)
			event->sw.prev_state = task_state_from_bits(states, (uint32_t)found.value);
		else if (field->type != FIELD_UNUSED && field->type != FIELD_WORDS)
			schema_set_number(event, field, found.value);
	}
	return schema_finish(schema, event, complete);
}

static bool decode_body(struct wire_field body, const struct task_state_bits *states,
			struct event *event)
{
	struct wire name = wire_find(body.bytes, GENERIC_NAME).bytes, rest = body.bytes;
	const struct known_event *known = NULL;
	const struct schema_event *schema = NULL;
	struct wire_field field;

	for (size_t i = 0; i < ARRAY_SIZE(known_events) && !known; i++)
		if (known_events[i].number == body.number)
			known = &known_events[i];
	if (known)
		schema = schema_find(NULL, known->name, strlen(known->name));
	else if (body.number == FTRACE_GENERIC)
		schema = schema_find(NULL, (const char *)name.at, wire_size(name));
	if (!schema || kind_is_fact(schema->kind))
		return true;
	while (wire_next(&rest, &field))
		continue;
	return !rest.malformed && decode_fields(schema, known, body.bytes, states, event);
}

bool perfetto_decode_event(struct wire message, const struct task_state_bits *states,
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
	return !message.malformed && decode_body(body, states, event);
}
