/* What has been said of each task, so that a line's first columns are passed on only as news. */
#pragma once

#include "collector/file/text/line.h"
#include "shared/event.h"

#define TEXT_NAMES 16384

/* Starts zeroed. Tasks that share a slot push each other out, which only repeats some news. */
struct text_names {
	struct text_name {
		char name[TASK_NAME_SIZE];
		int32_t tid, pid;
		bool from_event;
	} slots[TEXT_NAMES];
};

/* Notes the names among @event's fields. Then true, with an EVENT_THREAD, if @line has news. */
bool text_names_learn(struct text_names *names, const struct text_line *line,
		      const struct event *event, struct event *thread);
