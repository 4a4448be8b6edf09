#include "analyzer/report/html/markup.h"

#include <string.h>

void markup_text(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}

void markup_element(FILE *out, const char *tag, const char *class, const char *text)
{
	if (!*text)
		return;
	fprintf(out, "<%s", tag);
	if (class) {
		fputs(" class=\"", out);
		markup_text(out, class);
		fputc('"', out);
	}
	fputc('>', out);
	markup_text(out, text);
	fprintf(out, "</%s>\n", tag);
}

struct label markup_activity(enum activity activity)
{
	return label_printf("in-%s", activities[activity].cause);
}

void markup_term(FILE *out, const char *name, const char *text)
{
	markup_element(out, "dt", NULL, *text ? name : "");
	markup_element(out, "dd", NULL, text);
}

static void write_cell(FILE *out, const struct rows *rows, const struct table_row *row,
		       size_t index)
{
	const struct column *column = &rows->table->columns[index];
	double number = rows_number(rows, row, index);
	bool link = rows->table == &table_hitches && !index;

	fputs("<td", out);
	if (!column_is_text(column))
		fprintf(out, " class=\"number%s\"",
			column_is_alarm(column) && number > 0 ? " alarm" : "");
	else if (column->words == words_activity)
		fprintf(out, " class=\"swatch %s\"", markup_activity(activity_of(row->item)).s);
	else if (rows->table->remarks && index + 1 == table_width(rows->table))
		fputs(" class=\"remark\"", out);
	if (!isnan(number))
		fprintf(out, " data-value=\"%.15g\"", number);
	fputc('>', out);
	if (link)
		fprintf(out, "<a href=\"#hitch-%zu\">", row->position + 1);
	markup_text(out, rows_cell(rows, row, index).s);
	fputs(link ? "</a></td>" : "</td>", out);
}

static bool column_is_empty(const struct rows *rows, size_t index)
{
	for (size_t r = 0; r < rows->count; r++)
		if (*rows_cell(rows, &rows->at[r], index).s)
			return false;
	return true;
}

static void write_rows(FILE *out, const struct rows *rows)
{
	const struct table *table = rows->table;
	bool shown[TABLE_MAX_COLUMNS] = { false };

	fprintf(out, "<div class=\"scroll\"><table id=\"%s\">\n<thead><tr>", table->id);
	for (size_t c = 0; c < table_width(table); c++) {
		shown[c] = !column_is_empty(rows, c);
		if (shown[c])
			fprintf(out, "<th scope=\"col\"%s><button type=\"button\">%s</button></th>",
				column_is_text(&table->columns[c]) ? "" : " class=\"number\"",
				table->columns[c].title);
	}
	fputs("</tr></thead>\n<tbody>\n", out);
	for (size_t r = 0; r < rows->count; r++) {
		fputs("<tr>", out);
		for (size_t c = 0; c < TABLE_MAX_COLUMNS; c++)
			if (shown[c])
				write_cell(out, rows, &rows->at[r], c);
		fputs("</tr>\n", out);
	}
	fputs("</tbody></table></div>\n", out);
}

void markup_table(FILE *out, const struct scope *scope, const struct table *table)
{
	struct rows rows = rows_gather(scope, table);

	if (rows.count) {
		fprintf(out, "<div class=\"table\"><h3>%s ", table->title);
		markup_element(out, "span", "note", rows_shown(&rows, rows.count).s);
		fputs("</h3>\n", out);
		write_rows(out, &rows);
		markup_element(out, "p", "note", table->note ? table->note : "");
		fputs("</div>\n", out);
	}
	rows_free(&rows);
}
