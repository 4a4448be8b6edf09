/* Tells what one line of a tracer's text is, and reads the columns before an event's fields. */
#pragma once

#include "collector/file/text/scan.h"
#include "shared/event.h"

/* Tracers pad a task's name to this many columns. */
#define TEXT_NAME_COLUMNS 16

enum text_line_kind {
	LINE_UNKNOWN,
	LINE_EVENT,
	LINE_LOSS, /* events of @cpu were lost before its next one */
	LINE_OVERWRITTEN, /* the header's count of lost events, before the first of any CPU */
	LINE_TITLE, /* says that this is a trace */
	LINE_FILLER, /* the rest of what tracers write: comments, stack frames, blank lines */
	LINE_TICKS, /* an event, but its time is not in seconds */
};

struct text_line {
	enum text_line_kind kind;
	struct slice instance; /* empty for the top level */
	struct slice task; /* empty if the line does not give the whole name */
	struct slice event, fields; /* event is empty on a line of the function tracer */
	const char *dash; /* after the task's name; NULL in the forms that have none */
	uint64_t time_ns, lost;
	int32_t tid, pid; /* pid is 0 with no TGID column */
	unsigned int cpu; /* may be past CPUS_MAX */
	enum irq_context irq;
};

void text_line_parse(struct text_line *line, struct slice text);
