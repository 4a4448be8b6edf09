/* The tables that the text, terminal and HTML views share, and their rows in a snapshot. */
#pragma once

#include "analyzer/report/model/words.h"

#define TABLE_MAX_COLUMNS 16

struct column {
	const char *title;
	const char *path; /* from the row's item; "^" is the object that lists the item */
	unsigned char drop_order; /* in a narrow terminal the highest goes first; 0 always stays */
	words_fn *words; /* if set, formats the value in place of value_label() */
};

/* How many rows of a table the text report prints. */
enum {
	ROWS_NONE = 0,
	ROWS_SHORT = 10,
	ROWS_LONG = 64,
	ROWS_ALL = INT32_MAX
};

struct table {
	const char *id;
	const char *title;
	const char *tab; /* a short title, or NULL if the full-screen view has no tab for it */
	const char *sorted_by; /* the title of the column that sorts that tab at first */
	size_t text_rows;
	const char *list; /* a path from the view, or after a "/" from the snapshot; an object is
			     one row */
	const char *sublist; /* if set, the rows are those of this list in each item of @list */
	const char *note;
	/* If the list is cut short, its full length is the sum of all_key over all_list. */
	const char *all_list, *all_key;
	const char *omitted; /* or else the path of the number that were left out */
	const char *needs; /* if set, the table is empty unless the snapshot has this key */
	const char *hide_zero; /* if set, rows with 0 under this key are left out */
	bool remarks; /* the last column is too long for a cell, so a terminal shows it under the
			 row */
	struct column columns[TABLE_MAX_COLUMNS + 1]; /* ends at one with no title */
};

extern const struct table table_streams, table_hitches, table_hitch_causes, table_late_causes,
	table_pending, table_host_time, table_host_commands, table_queues, table_blame,
	table_commands, table_slowest, table_gpu_processes, table_gpu_contexts, table_replies,
	table_stream_time, table_input, table_transfers, table_transfer_processes,
	table_top_transfers, table_largest_transfers, table_object_processes, table_contexts,
	table_resources, table_creations, table_cpus, table_processes, table_tasks, table_devices,
	table_buffers, table_metatrace;

struct table_row {
	const json_t *item;
	const json_t *parent;
	size_t position; /* in the snapshot */
};

/* The scope and its snapshot must outlive this. */
struct rows {
	const struct scope *scope;
	const struct table *table;
	struct table_row *at;
	size_t count;
};

/* In the snapshot's order. The caller calls rows_free(). */
struct rows rows_gather(const struct scope *scope, const struct table *table);
void rows_free(struct rows *rows);
/* How many there were before the snapshot cut its list short. */
double rows_total(const struct rows *rows);
/* "10 of 68" if there were more than the first @shown, or else "". */
struct label rows_shown(const struct rows *rows, size_t shown);
/* Keeps the rows with @text in a name or an id, ignoring case. */
void rows_filter(struct rows *rows, const char *text);
/* Sorts numbers downwards and text upwards, unless @reverse. Unknown values always come last. */
void rows_order(struct rows *rows, size_t column, bool reverse);

size_t table_width(const struct table *table);
bool column_is_text(const struct column *column);
/* Whether it says which row this is, with a name, an id or a time, and measures nothing. */
bool column_is_name(const struct column *column);
/* Whether a value above 0 is highlighted as a fault. */
bool column_is_alarm(const struct column *column);
struct label rows_cell(const struct rows *rows, const struct table_row *row, size_t column);
/* NAN in a text column. */
double rows_number(const struct rows *rows, const struct table_row *row, size_t column);
