/* The tables that the text, terminal and HTML views share, and their rows in a snapshot. */
#pragma once

#include "analyzer/report/model/words.h"

#define TABLE_MAX_COLUMNS 16

struct column {
	const char *title;
	const char *path; /* from the row; after a "^", from the object that lists the row */
	enum unit unit;
	unsigned char spare; /* when room is short the highest goes first; 0 always stays */
	words_fn *words; /* in place of the unit's own wording */
};

struct table {
	const char *id;
	const char *title;
	const char *list; /* from the view; after a "/", from the snapshot */
	const char *sublist; /* if set, the rows are those of this list in each item of @list */
	const char *note;
	struct column columns[TABLE_MAX_COLUMNS + 1]; /* ends at one with no title */
};

extern const struct table table_queues, table_blame, table_commands, table_slowest,
	table_gpu_processes, table_gpu_contexts, table_replies, table_frames, table_transfers,
	table_transfer_processes, table_top_transfers, table_object_processes, table_contexts,
	table_resources, table_creations, table_cpus, table_processes, table_tasks, table_buffers,
	table_metatrace;

struct row {
	const json_t *item;
	const json_t *parent;
	size_t position; /* in the snapshot */
};

/* Borrows from the scope and its snapshot. */
struct rows {
	const struct scope *scope;
	const struct table *table;
	struct row *at;
	size_t count;
};

/* In the snapshot's order. The caller calls rows_free(). */
struct rows rows_gather(const struct scope *scope, const struct table *table);
void rows_free(struct rows *rows);
/* Keeps the rows with @text in a name or an id, in either case. */
void rows_filter(struct rows *rows, const char *text);
/* Numbers largest first and text from A, unless @reverse; the unknown always last. */
void rows_order(struct rows *rows, size_t column, bool reverse);

size_t table_width(const struct table *table);
bool column_is_text(const struct column *column);
/* Whether anything but 0 in it is bad news. */
bool column_is_alarm(const struct column *column);
struct label rows_cell(const struct rows *rows, const struct row *row, size_t column);
/* NAN in a text column. */
double rows_number(const struct rows *rows, const struct row *row, size_t column);
