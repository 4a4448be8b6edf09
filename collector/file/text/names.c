#include "collector/file/text/names.h"

#include "collector/events/schema.h"

static struct text_name *slot_for(struct text_names *names, int32_t tid)
{
	struct text_name *slot = &names->slots[(uint32_t)tid % TEXT_NAMES];

	if (slot->tid != tid)
		*slot = (struct text_name){ .tid = tid };
	return slot;
}

static void note(struct text_names *names, int32_t tid, const char name[TASK_NAME_SIZE])
{
	struct text_name *slot = slot_for(names, tid);

	memcpy(slot->name, name, TASK_NAME_SIZE);
	slot->from_event = true;
}

static void note_fields(struct text_names *names, const struct event *event)
{
	switch (event->kind) {
	case EVENT_SWITCH:
		note(names, event->sw.prev_tid, event->sw.prev_name);
		note(names, event->sw.next_tid, event->sw.next_name);
		break;
	case EVENT_WAKING:
	case EVENT_WAKEUP:
	case EVENT_TASK_NEW:
	case EVENT_TASK_RENAME:
	case EVENT_THREAD:
		note(names, event->task.tid, event->task.name);
		break;
	default:
		break;
	}
}

bool text_names_learn(struct text_names *names, const struct text_line *line,
		      const struct event *event, struct event *thread)
{
	struct text_name *slot, before;

	note_fields(names, event);
	if (!line->tid)
		return false;
	slot = slot_for(names, line->tid);
	before = *slot;
	/* The column has the name that the task had when the text was printed, not at the time. */
	if (!slot->from_event && text_length(line->task)) {
		memset(slot->name, 0, TASK_NAME_SIZE);
		memcpy(slot->name, line->task.at, text_length(line->task));
	}
	if (line->pid)
		slot->pid = line->pid;
	if (slot->pid == before.pid && !memcmp(slot->name, before.name, TASK_NAME_SIZE))
		return false;
	*thread = *event;
	schema_begin(thread, EVENT_THREAD, 0);
	thread->derived = true;
	thread->task.tid = slot->tid;
	thread->task.pid = slot->pid;
	memcpy(thread->task.name, slot->name, TASK_NAME_SIZE);
	return true;
}
