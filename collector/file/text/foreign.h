/* Looks at the lines that are not events, to tell what they are: a log, a page or a snip mark. */
#pragma once

#include "collector/file/text/scan.h"
#include "shared/problem.h"

#define FOREIGN_ERROR_KINDS 6

/* Starts zeroed. */
struct text_foreign {
	/* The driver's "response 0x1203 (command 0x105)" lines: the first few pairs of codes. */
	struct logged_error {
		uint32_t reply, command;
		uint64_t count;
	} errors[FOREIGN_ERROR_KINDS];
	uint64_t error_lines;
	bool kernel_log, qemu_log;
	const char *event; /* the first that a line named without the usual columns, or NULL */
	uint64_t event_line;
};

void text_foreign_note(struct text_foreign *foreign, struct slice line, uint64_t number);
/* Is this what a person or grep leaves in place of lines that were taken out? */
bool text_foreign_marks_gap(struct slice line);
bool text_foreign_starts_page(struct slice line);
/* "12 errors from the host: 6 ERR_UNSPEC for SUBMIT_3D, ...". There must be some. */
struct logged_errors {
	char s[512];
} text_foreign_errors(const struct text_foreign *foreign);
/* For a text with no events. Returns -ENOMSG if the lines showed what it is instead, or else 0. */
int text_foreign_explain(const struct text_foreign *foreign, struct problem *problem);
