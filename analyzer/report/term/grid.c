#include "analyzer/report/term/grid.h"

#include <string.h>

#define WIDEST_TEXT 48
/* Text is not cut shorter than this to make room for an optional column. */
#define NARROWEST_TEXT 23

/* The width of the table with gaps of @gap, if no text column took more than @cap. */
static unsigned int grid_span(const struct grid *grid, unsigned int gap, unsigned int cap)
{
	unsigned int span = 0;

	for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++)
		if (grid->widths[i])
			span += MIN(grid->widths[i], cap) + (span ? gap : 0);
	return span;
}

static bool grid_drop_column(struct grid *grid, unsigned int least_order)
{
	const struct column *columns = grid->rows->table->columns;
	int dropped = -1;

	for (int i = 0; i < TABLE_MAX_COLUMNS; i++)
		if (grid->widths[i] && columns[i].drop_order >= least_order && i != grid->sorted &&
		    (dropped < 0 || columns[i].drop_order >= columns[dropped].drop_order))
			dropped = i;
	if (dropped >= 0)
		grid->widths[dropped] = 0;
	return dropped >= 0;
}

static unsigned int natural_width(const struct sheet *sheet, const struct rows *rows, size_t count,
				  size_t index)
{
	/* Room for any usual value, so that columns do not move as the figures change. */
	static const unsigned char usual[] = {
		[UNIT_RATE] = 6, [UNIT_SHARE] = 4, [UNIT_NS] = 7, [UNIT_BYTES] = 0
	};
	unsigned int width = usual[value_unit(rows->table->columns[index].path)];

	for (size_t i = 0; i < MIN(count, rows->count); i++) {
		unsigned int cell = sheet_measure(sheet, rows_cell(rows, &rows->at[i], index).s);

		width = MAX(width, cell);
	}
	return MIN(width, WIDEST_TEXT);
}

struct grid grid_fit(const struct sheet *sheet, const struct rows *rows, size_t count, int sorted)
{
	struct grid grid = { .rows = rows, .sorted = sorted };
	unsigned int cap = WIDEST_TEXT;

	for (int i = 0; rows->table->columns[i].title; i++) {
		unsigned int title = (unsigned int)strlen(rows->table->columns[i].title);
		unsigned int cells = natural_width(sheet, rows, count, (size_t)i);

		grid.widths[i] = cells || !rows->count ? MAX(cells, title + (i == sorted)) : 0;
	}
	/* The least useful columns go first, then the gaps shrink, then any optional one goes. */
	while (grid_span(&grid, 2, NARROWEST_TEXT) > sheet->columns && grid_drop_column(&grid, 2))
		;
	while (grid_span(&grid, 1, NARROWEST_TEXT) > sheet->columns && grid_drop_column(&grid, 1))
		;
	grid.gap = grid_span(&grid, 2, NARROWEST_TEXT) <= sheet->columns ? 2 : 1;
	while (cap > 10 && grid_span(&grid, grid.gap, cap) > sheet->columns)
		cap--;
	for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++)
		grid.widths[i] = MIN(grid.widths[i], cap);
	return grid;
}

static void finish_line(struct sheet *sheet, unsigned int tone)
{
	sheet_pad(sheet, tone, sheet->columns);
	sheet_newline(sheet);
}

void grid_header(struct sheet *sheet, const struct grid *grid, unsigned int tone)
{
	for (int i = 0; i < TABLE_MAX_COLUMNS; i++) {
		const struct column *column = &grid->rows->table->columns[i];
		unsigned int end = sheet->open.width + grid->widths[i];
		bool sorted = i == grid->sorted;

		if (!grid->widths[i])
			continue;
		if (!column_is_text(column))
			sheet_pad(sheet, tone,
				  (unsigned int)excess(end, strlen(column->title) + sorted));
		sheet_put(sheet, tone, column->title);
		sheet_repeat(sheet, tone, grid->ascending ? SYMBOL_UP : SYMBOL_DOWN, sorted);
		sheet_pad(sheet, tone, end + grid->gap);
	}
	finish_line(sheet, tone);
}

void grid_row(struct sheet *sheet, const struct grid *grid, size_t index, unsigned int tone)
{
	const struct table_row *row = &grid->rows->at[index];

	for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++) {
		const struct column *column = &grid->rows->table->columns[i];
		bool alarm;

		if (!grid->widths[i])
			continue;
		alarm = !tone && column_is_alarm(column) && rows_number(grid->rows, row, i) > 0;
		(column_is_text(column) ? sheet_left : sheet_right)(
			sheet, alarm ? TONE_RED | TONE_BOLD : tone, rows_cell(grid->rows, row, i).s,
			grid->widths[i]);
		sheet_repeat(sheet, tone, SYMBOL_SPACE, grid->gap);
	}
	finish_line(sheet, tone);
}

void grid_draw(struct sheet *sheet, const struct rows *rows, size_t limit)
{
	struct grid grid = grid_fit(sheet, rows, limit, -1);
	size_t last = table_width(rows->table) - 1;
	bool remarks = rows->table->remarks;

	if (remarks)
		grid.widths[last] = 0;
	grid_header(sheet, &grid, TONE_DIM);
	for (size_t i = 0; i < MIN(rows->count, limit); i++) {
		struct label remark = rows_cell(rows, &rows->at[i], last);

		grid_row(sheet, &grid, i, TONE_PLAIN);
		if (!remarks || !*remark.s)
			continue;
		sheet_pad(sheet, TONE_PLAIN, grid.widths[0] + grid.gap + 2);
		sheet_wrap(sheet, TONE_DIM, remark.s);
	}
}
