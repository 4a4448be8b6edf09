/* The sections of a report, in order, for the text, the HTML and the full-screen view. */
#pragma once

#include "analyzer/report/model/table.h"

enum section_id {
	SECTION_FRAMES,
	SECTION_HITCHES,
	SECTION_FINDINGS,
	SECTION_FRAME_TIMES,
	SECTION_INPUT,
	SECTION_QUEUES,
	SECTION_BLAME,
	SECTION_HOST,
	SECTION_LATENCY,
	SECTION_COMMANDS,
	SECTION_TRANSFERS,
	SECTION_OBJECTS,
	SECTION_SCHEDULER,
	SECTION_ABOUT,
	SECTION_COUNT
};

/* A view shows a section's tables, and adds charts or text of its own, indexed by section_id. */
struct report_section {
	const char *id, *title;
	const struct table *tables[6]; /* ends at NULL */
};

extern const struct report_section report_sections[SECTION_COUNT];
