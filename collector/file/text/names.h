/* Each task's last known name and process, so that only changes become EVENT_THREADs. */
#pragma once

#include "collector/file/text/dialect.h"

#define TEXT_NAMES 16384

/* Starts zeroed. Tasks that share a slot evict each other, which only repeats an event. */
struct text_names {
	struct text_name {
		char name[TASK_NAME_SIZE];
		int32_t tid, pid;
		bool from_event;
	} slots[TEXT_NAMES];
};

/* Notes the names in @event. Returns true and fills @thread if @line's columns show a change. */
bool text_names_learn(struct text_names *names, const struct text_line *line,
		      const struct event *event, struct event *thread);
