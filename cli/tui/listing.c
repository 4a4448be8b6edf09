#include "cli/tui/listing.h"

#include <string.h>

#include "analyzer/report/model/outline.h"
#include "cli/tui/details.h"

#define PREVIEW_ROWS 5

/* A page has a tab for each table of its sections. */
static const struct report_section *const page_sections[PAGE_COUNT][4] = {
	[PAGE_FRAMES] = { &report_sections[SECTION_HITCHES], &report_sections[SECTION_FRAME_TIMES],
			  &report_sections[SECTION_INPUT] },
	[PAGE_COMMANDS] = { &report_sections[SECTION_COMMANDS], &report_sections[SECTION_QUEUES],
			    &report_sections[SECTION_HOST] },
	[PAGE_PROCESSES] = { &report_sections[SECTION_SCHEDULER] },
	[PAGE_TRANSFERS] = { &report_sections[SECTION_TRANSFERS],
			     &report_sections[SECTION_OBJECTS] },
};

/* NULL past the page's last table. */
static const struct table *table_at(enum page page, unsigned int index)
{
	for (const struct report_section *const *section = page_sections[page]; *section; section++)
		for (const struct table *const *table = (*section)->tables; *table; table++)
			if ((*table)->tab && !index--)
				return *table;
	return NULL;
}

unsigned int listing_count(enum page page)
{
	unsigned int count = 0;

	while (count < PAGE_MAX_TABLES && table_at(page, count))
		count++;
	return count;
}

static int sort_column(const struct table *table, const struct cursor *cursor)
{
	int width = (int)table_width(table), usual = 0;

	while (usual < width - 1 && strcmp(table->columns[usual].title, table->sorted_by) != 0)
		usual++;
	return (usual + width + cursor->sort_steps % width) % width;
}

static struct rows ordered_rows(const struct scope *scope, const struct table *table,
				const struct cursor *cursor, const char *filter)
{
	struct rows rows = rows_gather(scope, table);

	rows_filter(&rows, filter);
	rows_order(&rows, (size_t)sort_column(table, cursor), cursor->reverse);
	return rows;
}

/* The cells that name a row, which stay the same while its figures move. */
static struct label identity_of(const struct rows *rows, size_t index)
{
	struct label identity = { "" };

	for (size_t i = 0; i < table_width(rows->table); i++)
		if (column_is_name(&rows->table->columns[i]))
			words_append(&identity, rows_cell(rows, &rows->at[index], i).s);
	return identity;
}

/*
 * A selection at the top stays there; any other follows its row. Rows may read alike, so the search
 * starts where it is.
 */
static void follow_selection(struct cursor *cursor, const struct rows *rows)
{
	for (size_t n = 0; *cursor->identity.s && n < rows->count; n++) {
		size_t i = ((size_t)cursor->position + n) % rows->count;

		if (!strcmp(identity_of(rows, i).s, cursor->identity.s)) {
			cursor->position = (long)i;
			return;
		}
	}
	cursor->position = MAX(MIN(cursor->position, (long)rows->count - 1), 0);
	cursor->identity = cursor->position ? identity_of(rows, (size_t)cursor->position) :
					      (struct label){ "" };
}

const struct table *listing_table(enum page page, const struct place *place)
{
	return table_at(page, place->table);
}

const json_t *listing_selection(const struct scope *scope, enum page page, struct place *place,
				bool hold)
{
	struct cursor *cursor = &place->cursors[place->table];
	struct rows rows = ordered_rows(scope, listing_table(page, place), cursor, place->filter);
	const json_t *item;

	follow_selection(cursor, &rows);
	item = rows.count ? rows.at[cursor->position].item : NULL;
	if (item && hold)
		cursor->identity = identity_of(&rows, (size_t)cursor->position);
	rows_free(&rows);
	return item;
}

static void draw_names(struct sheet *sheet, enum page page, const struct place *place,
		       const struct rows *rows)
{
	struct label total = { "" };

	if (!*place->filter && rows_total(rows) > (double)rows->count)
		total = label_printf(" (%s in all)", value_format(rows_total(rows), UNIT_COUNT).s);
	for (unsigned int i = 0; i < listing_count(page); i++) {
		bool current = i == place->table;

		sheet_put(sheet, current ? TONE_BOLD : TONE_DIM,
			  label_printf(current ? "[%s]" : " %s ", table_at(page, i)->tab).s);
	}
	if (rows->count)
		sheet_right(sheet, TONE_DIM,
			    label_printf("%ld of %zu%s", place->cursors[place->table].position + 1,
					 rows->count, total.s)
				    .s,
			    sheet_room(sheet));
	sheet_newline(sheet);
}

static void draw_rows(struct sheet *sheet, const struct rows *rows, struct cursor *cursor,
		      long shown)
{
	struct grid grid = grid_fit(sheet, rows, rows->count, sort_column(rows->table, cursor));

	grid.ascending = column_is_text(&rows->table->columns[grid.sorted]) != cursor->reverse;
	cursor->top = MIN(MIN(cursor->top, cursor->position), (long)rows->count - shown);
	cursor->top = MAX(MAX(cursor->top, cursor->position - shown + 1), 0);
	grid_header(sheet, &grid, TONE_BOLD);
	for (long i = cursor->top; i < cursor->top + shown; i++)
		grid_row(sheet, &grid, (size_t)i,
			 i == cursor->position ? TONE_CYAN | TONE_REVERSE : TONE_PLAIN);
}

static void draw_current(struct sheet *sheet, const struct rows *rows, struct cursor *cursor,
			 unsigned int lines)
{
	struct details details = details_of(rows->table);
	struct sheet below = sheet_make(sheet->columns, sheet->charset);
	size_t room = excess(lines, sheet->count + 1);
	size_t wanted = MIN(rows->count, MAX(room - room * details.percent / 100, 1));

	if (rows->table->note && room > 10)
		sheet_wrap(&below, TONE_DIM, rows->table->note);
	if (details.draw)
		details.draw(&below, rows->scope, &rows->at[cursor->position],
			     (unsigned int)excess(room, wanted));
	if (!details.draw || !below.count)
		wanted = MIN(rows->count, MAX(excess(room, below.count), 1));
	draw_rows(sheet, rows, cursor, (long)wanted);
	for (size_t i = 0; i < below.count; i++) {
		sheet_copy(sheet, &below, i);
		sheet_newline(sheet);
	}
	sheet_free(&below);
}

/* The room that is left goes to the tops of the page's other tables. */
static void draw_others(struct sheet *sheet, const struct scope *scope, enum page page,
			const struct place *place, unsigned int lines)
{
	unsigned int count = listing_count(page);

	for (unsigned int n = 1; n < count && sheet->count + 4 <= lines; n++) {
		unsigned int index = (place->table + n) % count;
		const struct table *table = table_at(page, index);
		struct rows rows =
			ordered_rows(scope, table, &place->cursors[index], place->filter);
		size_t shown = MIN(MIN(rows.count, PREVIEW_ROWS), lines - sheet->count - 3);

		if (shown) {
			draw_section(sheet, table->title, NULL);
			grid_draw(sheet, &rows, shown);
		}
		rows_free(&rows);
	}
}

static const char *why_empty(const struct scope *scope, enum page page, const struct table *table,
			     const char *filter)
{
	if (*filter)
		return "Nothing here matches the filter.";
	if (page == PAGE_PROCESSES && !value_flag(scope->snapshot, "source.sched"))
		return "Unknown: there are no scheduler events.";
	if (page == PAGE_TRANSFERS && !value_flag(scope->snapshot, "source.probe"))
		return "None. Sizes and resources are unknown without the probe: see page 6.";
	if (table->needs && !json_is_object(value_at(scope->snapshot, table->needs)))
		return "Unknown: this needs --host-trace.";
	if (json_is_null(value_at(scope->view, table->list)))
		return "Unknown: this was not traced.";
	if (page == PAGE_FRAMES && *table->list == '/')
		return isnan(value_number(scope->snapshot, "hitches.count")) ?
			       "Unknown." :
			       "No hitch since the start.";
	if (*table->list == '/')
		return "None alive, among the objects created since the start.";
	return scope->window ? "None in this window." : "None.";
}

void listing_draw(struct sheet *sheet, const struct scope *scope, enum page page,
		  struct place *place, unsigned int lines)
{
	const struct table *table = listing_table(page, place);
	struct cursor *cursor = &place->cursors[place->table];
	struct rows rows = ordered_rows(scope, table, cursor, place->filter);

	follow_selection(cursor, &rows);
	draw_names(sheet, page, place, &rows);
	if (rows.count)
		draw_current(sheet, &rows, cursor, lines);
	else
		sheet_wrap(sheet, TONE_PLAIN, why_empty(scope, page, table, place->filter));
	if (rows.count < lines / 2)
		draw_others(sheet, scope, page, place, lines);
	rows_free(&rows);
}
