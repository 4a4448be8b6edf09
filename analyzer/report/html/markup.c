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

static void write_cell(FILE *out, const struct rows *rows, const struct table_row *row,
		       size_t index)
{
	const struct column *column = &rows->table->columns[index];
	double number = rows_number(rows, row, index);

	fputs("<td", out);
	if (!column_is_text(column))
		fprintf(out, " class=\"number%s\"",
			column_is_alarm(column) && number > 0 ? " alarm" : "");
	if (!isnan(number))
		fprintf(out, " data-value=\"%.12g\"", number);
	fputc('>', out);
	markup_text(out, rows_cell(rows, row, index).s);
	fputs("</td>", out);
}

static void write_rows(FILE *out, const struct rows *rows)
{
	const struct table *table = rows->table;

	fprintf(out, "<div class=\"scroll\"><table id=\"%s\">\n<thead><tr>", table->id);
	for (const struct column *column = table->columns; column->title; column++)
		fprintf(out, "<th scope=\"col\"%s><button type=\"button\">%s</button></th>",
			column_is_text(column) ? "" : " class=\"number\"", column->title);
	fputs("</tr></thead>\n<tbody>\n", out);
	for (size_t r = 0; r < rows->count; r++) {
		fputs("<tr>", out);
		for (size_t c = 0; c < table_width(table); c++)
			write_cell(out, rows, &rows->at[r], c);
		fputs("</tr>\n", out);
	}
	fputs("</tbody></table></div>\n", out);
}

void markup_table(FILE *out, const struct scope *scope, const struct table *table)
{
	struct rows rows = rows_gather(scope, table);

	if (rows.count) {
		markup_element(out, "h3", NULL, table->title);
		write_rows(out, &rows);
		markup_element(out, "p", "note", table->note ? table->note : "");
	}
	rows_free(&rows);
}
