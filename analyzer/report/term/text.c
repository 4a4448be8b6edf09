#include "analyzer/report/term/text.h"

#include <limits.h>

#include "analyzer/report/model/verdict.h"
#include "analyzer/report/term/forms.h"
#include "analyzer/report/term/sections.h"

#define BRIEF_LINES 23 /* and the shell's prompt makes 24 */
#define WIDEST_REPORT 132

struct sheet report_sheet(const struct text_style *style)
{
	return sheet_make(MIN(MAX(style->columns, 80), WIDEST_REPORT),
			  style->unicode ? CHARSET_UNICODE : CHARSET_ASCII);
}

/*
 * The verdict is one line, so that `head -1` and a log get all of it. Only the brief report on a
 * colour terminal breaks it between words. Returns how many lines of the terminal it takes.
 */
static unsigned int print_verdict(FILE *out, const struct scope *scope,
				  const struct text_style *style)
{
	struct sheet line = report_sheet(style);
	unsigned int columns = line.columns, lines = 0;

	if (!style->brief || !style->color)
		line.columns = UINT_MAX;
	if (style->color)
		section_status(&line, scope);
	else
		sheet_put(&line, TONE_PLAIN, label_printf("%s: ", words_status(scope)).s);
	sheet_wrap(&line, TONE_BOLD, words_verdict(scope));
	sheet_print(&line, out, style->color);
	for (size_t i = 0; i < line.count; i++)
		lines += (line.lines[i].width + columns - 1) / columns;
	sheet_free(&line);
	return lines;
}

void report_text(FILE *out, const json_t *snapshot, const struct text_style *style)
{
	struct scope scope = scope_of(snapshot, style->periodic);
	struct sheet sheet = report_sheet(style);
	unsigned int lines = print_verdict(out, &scope, style);

	if (style->brief && !style->periodic) {
		brief_draw(&sheet, &scope, (unsigned int)excess(BRIEF_LINES, lines));
	} else {
		section_source(&sheet, &scope);
		section_input(&sheet, &scope);
		(style->periodic ? periodic_draw : full_draw)(&sheet, &scope);
	}
	sheet_print(&sheet, out, style->color);
	sheet_free(&sheet);
}
