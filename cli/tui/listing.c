#include "cli/tui/listing.h"

#include <string.h>

#include "cli/tui/details.h"

#define PREVIEW_ROWS 5

static const struct listing {
	const char *name;
	const struct table *table;
	const char *sorted_by; /* at first: a column's title */
	details_fn *details;
	unsigned int details_percent; /* of the height, kept for them however long the table is */
} listings[PAGE_COUNT][PAGE_MAX_TABLES] = {
	[PAGE_COMMANDS] = {
		{ "Types", &table_commands, "Total", details_command_type, 65 },
		{ "Slowest", &table_slowest, "Latency", details_command, 35 },
		{ "Processes", &table_gpu_processes, "Queued", details_tally, 60 },
		{ "Contexts", &table_gpu_contexts, "Queued", details_tally, 60 },
		{ "Queues", &table_queues, "Queued", details_tally, 60 },
		{ "Frames", &table_frames, "Frames", details_frames, 70 },
		{ "Replies", &table_replies, "Count", NULL, 0 },
	},
	[PAGE_PROCESSES] = {
		{ "Processes", &table_processes, "CPU", details_process, 30 },
		{ "Threads", &table_tasks, "CPU", details_task, 60 },
		{ "CPUs", &table_cpus, "Busy", NULL, 0 },
	},
	[PAGE_TRANSFERS] = {
		{ "Summary", &table_transfers, "Time", NULL, 0 },
		{ "Longest", &table_top_transfers, "Latency", details_command, 35 },
		{ "Processes", &table_transfer_processes, "Time", NULL, 0 },
		{ "Objects", &table_object_processes, "Bytes", NULL, 0 },
		{ "Contexts", &table_contexts, "Created", NULL, 0 },
		{ "Resources", &table_resources, "Bytes", NULL, 0 },
		{ "Created", &table_creations, "Created", NULL, 0 },
	},
};

unsigned int listing_count(enum page page)
{
	unsigned int count = 0;

	while (count < PAGE_MAX_TABLES && listings[page][count].table)
		count++;
	return count;
}

static int sort_column(const struct listing *listing, const struct cursor *cursor)
{
	int width = (int)table_width(listing->table), usual = 0;

	while (usual < width - 1 &&
	       strcmp(listing->table->columns[usual].title, listing->sorted_by) != 0)
		usual++;
	return (usual + width + cursor->sort_steps % width) % width;
}

static struct rows ordered_rows(const struct scope *scope, const struct listing *listing,
				const struct cursor *cursor, const char *filter)
{
	struct rows rows = rows_gather(scope, listing->table);

	rows_filter(&rows, filter);
	rows_order(&rows, (size_t)sort_column(listing, cursor), cursor->reverse);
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

static void draw_names(struct sheet *sheet, enum page page, const struct place *place,
		       const struct rows *rows)
{
	for (unsigned int i = 0; i < listing_count(page); i++) {
		bool current = i == place->table;

		sheet_put(sheet, current ? TONE_BOLD : TONE_DIM,
			  label_printf(current ? "[%s]" : " %s ", listings[page][i].name).s);
	}
	if (rows->count)
		sheet_right(sheet, TONE_DIM,
			    label_printf("%ld of %zu", place->cursors[place->table].position + 1,
					 rows->count)
				    .s,
			    sheet_room(sheet));
	sheet_newline(sheet);
}

static void draw_rows(struct sheet *sheet, const struct listing *listing, const struct rows *rows,
		      struct cursor *cursor, long shown)
{
	struct grid grid = grid_fit(sheet, rows, rows->count, sort_column(listing, cursor));

	grid.ascending = column_is_text(&listing->table->columns[grid.sorted]) != cursor->reverse;
	cursor->top = MIN(MIN(cursor->top, cursor->position), (long)rows->count - shown);
	cursor->top = MAX(MAX(cursor->top, cursor->position - shown + 1), 0);
	grid_header(sheet, &grid, TONE_BOLD);
	for (long i = cursor->top; i < cursor->top + shown; i++)
		grid_row(sheet, &grid, (size_t)i,
			 i == cursor->position ? TONE_CYAN | TONE_REVERSE : TONE_PLAIN);
}

static void draw_current(struct sheet *sheet, const struct listing *listing,
			 const struct rows *rows, struct cursor *cursor, unsigned int lines)
{
	struct sheet below = sheet_make(sheet->columns, sheet->charset);
	size_t room = excess(lines, sheet->count + 1);
	size_t wanted = MIN(rows->count, MAX(room - room * listing->details_percent / 100, 1));

	if (listing->table->note)
		sheet_wrap(&below, TONE_DIM, listing->table->note);
	if (listing->details)
		listing->details(&below, rows->scope, &rows->at[cursor->position],
				 (unsigned int)excess(room, wanted));
	draw_rows(sheet, listing, rows, cursor,
		  (long)(listing->details ? wanted :
					    MIN(rows->count, MAX(excess(room, below.count), 1))));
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
		const struct listing *listing = &listings[page][index];
		struct rows rows =
			ordered_rows(scope, listing, &place->cursors[index], place->filter);
		size_t shown = MIN(MIN(rows.count, PREVIEW_ROWS), lines - sheet->count - 3);

		if (shown) {
			draw_section(sheet, listing->table->title, NULL);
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
	if (*table->list == '/')
		return "None alive, among the objects created since the start.";
	return scope->window ? "None in this window." : "None.";
}

void listing_draw(struct sheet *sheet, const struct scope *scope, enum page page,
		  struct place *place, unsigned int lines)
{
	const struct listing *listing = &listings[page][place->table];
	struct cursor *cursor = &place->cursors[place->table];
	struct rows rows = ordered_rows(scope, listing, cursor, place->filter);

	follow_selection(cursor, &rows);
	draw_names(sheet, page, place, &rows);
	if (rows.count)
		draw_current(sheet, listing, &rows, cursor, lines);
	else
		sheet_wrap(sheet, TONE_PLAIN,
			   why_empty(scope, page, listing->table, place->filter));
	if (rows.count < lines / 2)
		draw_others(sheet, scope, page, place, lines);
	rows_free(&rows);
}
