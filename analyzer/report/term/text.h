/* The report for a terminal, a pipe or a log. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "analyzer/report/term/sheet.h"

struct text_style {
	unsigned int columns; /* at least 80 */
	bool color;
	bool unicode; /* otherwise the output is plain ASCII */
	bool periodic; /* a short report of the rolling window, printed at each interval */
	bool brief; /* the final report in one screen */
};

void report_text(FILE *out, const json_t *snapshot, const struct text_style *style);
/* An empty sheet in that style, for the other reports that are text. */
struct sheet report_sheet(const struct text_style *style);
