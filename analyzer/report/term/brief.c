/* The text report in one screen. */
#include "analyzer/report/term/forms.h"
#include "analyzer/report/term/hitch.h"
#include "analyzer/report/term/sections.h"

#define TEXT_INDENT 8

/* How many of each thing are shown. */
struct brief_layout {
	unsigned int streams, lanes;
	unsigned int findings;
	unsigned int explained; /* the findings that come whole and with their advice */
	unsigned int detailed; /* and those with their details too */
};

/* The first that fits is used. */
static const struct brief_layout layouts[] = {
	{ 12, 8, 8, 8, 8 }, { 6, 5, 4, 4, 1 }, { 4, 4, 4, 3, 0 }, { 4, 3, 4, 2, 0 },
	{ 3, 3, 3, 2, 0 },  { 4, 3, 4, 1, 0 }, { 3, 3, 3, 1, 0 }, { 3, 2, 2, 1, 0 },
	{ 3, 0, 3, 1, 0 },  { 2, 0, 1, 1, 0 }, { 1, 0, 1, 0, 0 },
};

static void add_findings(struct sheet *sheet, const struct scope *scope,
			 const struct brief_layout *layout)
{
	const json_t *findings = value_at(scope->snapshot, "findings");
	size_t count = json_array_size(findings), shown = MIN(count, layout->findings);

	if (count)
		draw_section(sheet, "Findings",
			     shown < count ? label_printf("%zu of %zu", shown, count).s : NULL);
	for (size_t i = 0; i < shown; i++) {
		const json_t *finding = json_array_get(findings, i);

		section_finding_brief(sheet, scope, finding, i < layout->explained);
		if (i < layout->detailed && value_string(finding, "detail", NULL)) {
			sheet_pad(sheet, TONE_PLAIN, TEXT_INDENT);
			sheet_wrap(sheet, TONE_PLAIN, value_string(finding, "detail", ""));
		}
		if (i < layout->explained)
			section_advice(sheet, finding, TEXT_INDENT);
	}
}

static void add_worst_hitch(struct sheet *sheet, const struct scope *scope, unsigned int lanes)
{
	const json_t *hitch = json_array_get(value_at(scope->snapshot, "hitches.worst"), 0);

	if (!lanes || !value_length(hitch, "path"))
		return;
	draw_section(sheet, "Worst hitch", words_hitch_title(scope, hitch).s);
	section_lanes(sheet, scope, hitch, lanes);
	section_stack_line(sheet, scope, hitch);
}

static void draw_layout(struct sheet *sheet, const struct scope *scope,
			const struct brief_layout *layout)
{
	section_source(sheet, scope);
	section_input(sheet, scope);
	section_field(sheet, "Losses", TONE_YELLOW, words_losses(scope).s);
	section_table(sheet, scope, &table_streams, layout->streams);
	if (!value_length(scope->view, "streams"))
		section_table(sheet, scope, &table_queues, layout->streams);
	add_worst_hitch(sheet, scope, layout->lanes);
	add_findings(sheet, scope, layout);
	if (value_string(scope->view, "verdict.advice", NULL) && layout->explained > 1) {
		draw_section(sheet, "Missing from the trace",
			     words_list(scope->view, "verdict.missing").s);
		section_advice(sheet, value_at(scope->view, "verdict"), TEXT_INDENT);
	}
	sheet_newline(sheet);
	sheet_wrap(sheet, TONE_DIM,
		   "More: --full for every figure, --html FILE for charts, --browse to explore.");
}

void brief_draw(struct sheet *sheet, const struct scope *scope, unsigned int lines)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts) && (!i || sheet->count > lines); i++) {
		sheet_free(sheet);
		draw_layout(sheet, scope, &layouts[i]);
	}
}
