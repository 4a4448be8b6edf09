/* The parts of a report that the text and the terminal views both show. */
#pragma once

#include "analyzer/report/term/draw.h"
#include "analyzer/report/term/grid.h"

/* The status as a badge, leaving the line open for the verdict's text. */
void section_status(struct sheet *sheet, const struct scope *scope);
/* The line under the verdict: which side it blames, and what was traced. */
void section_source(struct sheet *sheet, const struct scope *scope);
/* A line on the presses and their lag, if there were any. */
void section_input(struct sheet *sheet, const struct scope *scope);
/* The rules that were checked, and those that could not run. */
void section_checked(struct sheet *sheet, const struct scope *scope);
void section_finding(struct sheet *sheet, const struct scope *scope, const json_t *finding);
/* What to try about a finding, with its text at column @indent. */
void section_advice(struct sheet *sheet, const json_t *finding, unsigned int indent);
/* Cut to one line, unless @wrap. */
void section_finding_brief(struct sheet *sheet, const struct scope *scope, const json_t *finding,
			   bool wrap);
/* A line on the oldest command in flight, if it has waited long enough to matter. */
void section_oldest(struct sheet *sheet, const struct scope *scope, const json_t *queue);
/* That line for every queue. */
void section_unanswered(struct sheet *sheet, const struct scope *scope);
/* A queue's name, and a bar of the host's and the guest's shares of its latency. */
void section_split(struct sheet *sheet, const struct scope *scope, const json_t *queue);
#define SECTION_SPLIT_INDENT 17 /* the columns that the name takes */
/* Meters, side by side, in no more than @most_lines. */
void section_cpus(struct sheet *sheet, const struct scope *scope, unsigned int most_lines);
/* The same under a heading that counts the switches; nothing if the CPUs are unknown. */
void section_switches(struct sheet *sheet, const struct scope *scope, unsigned int most_lines);
/* With heading and note, and no more than @limit rows; nothing if it has none. */
void section_table(struct sheet *sheet, const struct scope *scope, const struct table *table,
		   size_t limit);
/* What is unknown, and what was lost. */
void section_notes(struct sheet *sheet, const struct scope *scope);
/* A label with wrapped text beside it; nothing if @text is empty. */
void section_field(struct sheet *sheet, const char *label, unsigned int tone, const char *text);
#define SECTION_FIELD_INDENT 12 /* the columns that the label takes */
