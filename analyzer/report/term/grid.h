/* A table's rows on a sheet. */
#pragma once

#include "analyzer/report/model/table.h"
#include "analyzer/report/term/sheet.h"

/* Which columns of a table fit a sheet, and how wide. */
struct grid {
	const struct rows *rows;
	unsigned int widths[TABLE_MAX_COLUMNS]; /* 0 if left out */
	unsigned int gap;
	int sorted; /* the column to mark and to keep, or -1 */
	bool ascending;
};

/* Sized for the first @count rows. */
struct grid grid_fit(const struct sheet *sheet, const struct rows *rows, size_t count, int sorted);
void grid_header(struct sheet *sheet, const struct grid *grid, unsigned int tone);
void grid_row(struct sheet *sheet, const struct grid *grid, size_t index, unsigned int tone);
/* The header and the first @limit rows. */
void grid_draw(struct sheet *sheet, const struct rows *rows, size_t limit);
