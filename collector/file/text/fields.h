/* An event's own fields, as the kernel prints them or as trace-cmd does, raw or through plugins. */
#pragma once

#include "collector/events/schema.h"
#include "collector/file/text/scan.h"

#define TEXT_RECENT 32

/* What one trace's earlier lines have shown. Starts zeroed. */
struct text_fields {
	bool since_4_14; /* its task states are those of Linux 4.14 or later */
	uint64_t complete_kinds; /* bit n: kind n has been seen with its optional fields */
	uint64_t free_form_kinds; /* those last seen in a form other than NAME=VALUE pairs */
	struct text_recent {
		const struct schema_event *schema;
		size_t length; /* of its name */
	} recent[TEXT_RECENT];
};

/* schema_find(), with a cache. */
const struct schema_event *text_fields_find(struct text_fields *seen, struct slice name);
/* Fills all of @event but its time and CPU. False if @text is not the whole of such an event. */
bool text_fields_parse(struct text_fields *seen, const struct schema_event *schema,
		       struct slice text, int32_t tid, struct event *event);
