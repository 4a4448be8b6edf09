/* An event's own fields, as the kernel prints them or as trace-cmd does, raw or through plugins. */
#pragma once

#include "collector/file/text/scan.h"
#include "collector/schema.h"

/* What one trace's earlier lines have shown. Starts zeroed. */
struct text_fields {
	bool since_4_14; /* its task states are those of Linux 4.14 or later */
	uint64_t complete_kinds; /* bit n: kind n has been seen with its optional fields */
};

/* Fills all of @event but its time and CPU. False if @text is not the whole of such an event. */
bool text_fields_parse(struct text_fields *seen, const struct schema_event *schema,
		       struct slice text, int32_t tid, struct event *event);
