/* Headings, bars and histograms on a sheet. Histograms and headings end their last line. */
#pragma once

#include "analyzer/report/model/plot.h"
#include "analyzer/report/model/words.h"
#include "analyzer/report/term/sheet.h"

/* A title, an optional remark, and a rule to the end of the line. */
void draw_heading(struct sheet *sheet, const char *title, const char *remark);
/* The same after an empty line. */
void draw_section(struct sheet *sheet, const char *title, const char *remark);
void draw_meter(struct sheet *sheet, unsigned int tone, double share, unsigned int width);
/* "host 80% ####= guest 20%" with a bar of @width, from a tally. */
void draw_split(struct sheet *sheet, const json_t *tally, unsigned int width);
#define DRAW_SPLIT_WORDS 23 /* the columns that it takes besides the bar */

/* One cell of a column @height lines tall and @share full, on line @line from the top. */
void draw_level(struct sheet *sheet, unsigned int tone, double share, unsigned int line,
		unsigned int height);

/* A rule of @width columns, with labelled ticks. */
void draw_axis(struct sheet *sheet, struct axis axis, unsigned int width);

/* A line for each range, with its count. */
void draw_histogram_rows(struct sheet *sheet, const json_t *dist, unsigned int most_rows);
/* Upright bars over an axis: @height lines and one more. */
void draw_histogram(struct sheet *sheet, const json_t *dist, unsigned int height);
