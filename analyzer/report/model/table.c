#include "analyzer/report/model/table.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/report/model/hitch.h"
#include "shared/memory.h"

struct sort_order {
	const struct rows *rows;
	size_t column;
	bool reverse;
};

size_t table_width(const struct table *table)
{
	size_t count = 0;

	while (table->columns[count].title)
		count++;
	return count;
}

bool column_is_text(const struct column *column)
{
	return value_unit(column->path) == UNIT_TEXT;
}

bool column_is_name(const struct column *column)
{
	return column->words || column_is_text(column) || value_unit(column->path) == UNIT_ID;
}

bool column_is_alarm(const struct column *column)
{
	return !strcmp(column->path, "errors");
}

static void add_row(struct rows *rows, const json_t *item, const json_t *parent)
{
	if (!json_is_object(item) ||
	    (rows->table->hide_zero && value_amount(item, rows->table->hide_zero) == 0))
		return;
	rows->at[rows->count] = (struct table_row){ item, parent, rows->count };
	rows->count++;
}

static void add_rows(struct rows *rows, const json_t *list, const json_t *parent)
{
	const json_t *item;
	size_t i;

	json_array_foreach(list, i, item)
		add_row(rows, item, parent);
}

static const json_t *list_at(const struct scope *scope, const char *path)
{
	return *path == '/' ? value_at(scope->snapshot, path + 1) : value_at(scope->view, path);
}

struct rows rows_gather(const struct scope *scope, const struct table *table)
{
	bool available = !table->needs || json_is_object(value_at(scope->snapshot, table->needs));
	const json_t *list = available ? list_at(scope, table->list) : NULL;
	const json_t *parents = table->sublist ? list : NULL, *parent;
	struct rows rows = { .scope = scope, .table = table };
	size_t i, room = json_array_size(list);

	json_array_foreach(parents, i, parent)
		room += value_length(parent, table->sublist);
	rows.at = memory_zeroed(room + 1, sizeof(*rows.at));
	if (!parents && json_is_object(list))
		add_row(&rows, list, NULL);
	else if (!parents)
		add_rows(&rows, list, NULL);
	json_array_foreach(parents, i, parent)
		add_rows(&rows, value_at(parent, table->sublist), parent);
	return rows;
}

double rows_total(const struct rows *rows)
{
	const struct table *table = rows->table;
	const json_t *list = table->all_list ? list_at(rows->scope, table->all_list) : NULL, *item;
	double all = 0;
	size_t i;

	json_array_foreach(list, i, item)
		all += value_amount(item, table->all_key);
	if (table->omitted)
		all = (double)rows->count + value_amount(rows->scope->view, table->omitted);
	return fmax(all, (double)rows->count);
}

struct label rows_shown(const struct rows *rows, size_t shown)
{
	double all = rows_total(rows);

	shown = MIN(shown, rows->count);
	if (all <= (double)shown)
		return (struct label){ "" };
	return label_printf("%zu of %s", shown, value_format(all, UNIT_COUNT).s);
}

void rows_free(struct rows *rows)
{
	free(rows->at);
}

static const json_t *cell_value(const struct rows *rows, const struct table_row *row,
				const struct column *column)
{
	if (!strcmp(column->path, STREAM_WORST))
		return stream_worst_frame(rows->scope, row->item);
	return *column->path == '^' ? row->parent : value_at(row->item, column->path);
}

double rows_number(const struct rows *rows, const struct table_row *row, size_t index)
{
	return value_number(cell_value(rows, row, &rows->table->columns[index]), "");
}

struct label rows_cell(const struct rows *rows, const struct table_row *row, size_t index)
{
	const struct column *column = &rows->table->columns[index];

	if (column->words)
		return column->words(rows->scope, cell_value(rows, row, column));
	return value_text(cell_value(rows, row, column), value_unit(column->path));
}

static bool row_matches(const struct rows *rows, const struct table_row *row, const char *text)
{
	for (size_t i = 0; i < table_width(rows->table); i++)
		if (column_is_name(&rows->table->columns[i]) &&
		    strcasestr(rows_cell(rows, row, i).s, text))
			return true;
	return false;
}

void rows_filter(struct rows *rows, const char *text)
{
	size_t kept = 0;

	for (size_t i = 0; i < rows->count; i++)
		if (!*text || row_matches(rows, &rows->at[i], text))
			rows->at[kept++] = rows->at[i];
	rows->count = kept;
}

static int compare_rows(const void *left, const void *right, void *data)
{
	const struct sort_order *order = data;
	const struct table_row *a = left, *b = right;
	double x = rows_number(order->rows, a, order->column);
	double y = rows_number(order->rows, b, order->column);
	int result = (x < y) - (x > y);

	if (!isnan(x) != !isnan(y))
		return isnan(x) ? 1 : -1;
	if (column_is_text(&order->rows->table->columns[order->column]))
		result = strcasecmp(rows_cell(order->rows, a, order->column).s,
				    rows_cell(order->rows, b, order->column).s);
	if (!result)
		return (a->position > b->position) - (a->position < b->position);
	return order->reverse ? -result : result;
}

void rows_order(struct rows *rows, size_t column, bool reverse)
{
	struct sort_order order = { rows, column, reverse };

	qsort_r(rows->at, rows->count, sizeof(*rows->at), compare_rows, &order);
}
