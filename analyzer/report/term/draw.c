#include "analyzer/report/term/draw.h"

#include <string.h>

#define WIDEST_HISTOGRAM_BAR 60
#define TICK_SPACING 12

void draw_heading(struct sheet *sheet, const char *title, const char *remark)
{
	sheet_put(sheet, TONE_BOLD, title);
	sheet_put(sheet, TONE_PLAIN, " ");
	if (remark && *remark)
		sheet_put(sheet, TONE_PLAIN, label_printf(" %s ", remark).s);
	sheet_repeat(sheet, TONE_DIM, SYMBOL_RULE, sheet_room(sheet));
	sheet_newline(sheet);
}

void draw_section(struct sheet *sheet, const char *title, const char *remark)
{
	sheet_newline(sheet);
	draw_heading(sheet, title, remark);
}

void draw_meter(struct sheet *sheet, unsigned int tone, double share, unsigned int width)
{
	unsigned int filled = value_scale(share, 1, width);

	sheet_repeat(sheet, tone, SYMBOL_SOLID, filled);
	sheet_repeat(sheet, TONE_DIM, SYMBOL_TRACK, width - filled);
}

void draw_split(struct sheet *sheet, const json_t *tally, unsigned int width)
{
	double share = value_number(tally, SPLIT_HOST_SHARE);
	unsigned int host = value_scale(share, 1, width);

	sheet_put(sheet, TONE_HOST, label_printf("host %5s ", value_format(share, UNIT_SHARE).s).s);
	sheet_repeat(sheet, TONE_HOST, SYMBOL_SOLID, host);
	sheet_repeat(sheet, TONE_GUEST, isnan(share) ? SYMBOL_TRACK : SYMBOL_HOLLOW, width - host);
	sheet_put(sheet, TONE_GUEST,
		  label_printf(" guest %5s", value_label(tally, SPLIT_GUEST_SHARE).s).s);
}

void draw_level(struct sheet *sheet, unsigned int tone, double share, unsigned int line,
		unsigned int height)
{
	static const wchar_t *const ramps[] = {
		[CHARSET_ASCII] = L" __..::##",
		[CHARSET_CONSOLE] = L" __▄▄▄▄██",
		[CHARSET_UNICODE] = L" ▁▂▃▄▅▆▇█",
	};
	/* Any value above 0 gets a mark, so that a rare stall stays visible. */
	unsigned int eighths = MAX(value_scale(share, 1, 8 * height), share > 0 ? 1U : 0U);
	unsigned int below = 8 * (height - 1 - line);

	sheet_glyph(sheet, tone, ramps[sheet->charset][MIN(excess(eighths, below), 8)]);
}

static void draw_bar(struct sheet *sheet, double share, unsigned int width)
{
	unsigned int eighths = MAX(value_scale(share, 1, 8 * width), 1);

	if (sheet->charset != CHARSET_UNICODE)
		eighths = (eighths + 7) / 8 * 8;
	sheet_repeat(sheet, TONE_CYAN, SYMBOL_FULL, eighths / 8);
	if (eighths % 8)
		sheet_glyph(sheet, TONE_CYAN, L" ▏▎▍▌▋▊▉"[eighths % 8]);
}

void draw_histogram_rows(struct sheet *sheet, const json_t *dist, unsigned int most_rows)
{
	struct bins bins;

	bins_fill(&bins, dist, 2 * most_rows);
	for (unsigned int i = 0, used = 0; i < bins.count; i++) {
		/* A run of empty bins takes one row. */
		used += bins.counts[i] > 0 || (i && bins.counts[i - 1] > 0);
		if (used > most_rows && bins.shift < 5) {
			bins_fill(&bins, dist, bins.count - 1);
			break;
		}
	}
	for (unsigned int i = 0, next; i < bins.count; i = next) {
		double count = bins.counts[i];

		for (next = i + 1; count == 0 && next < bins.count && bins.counts[next] == 0;)
			next++;
		sheet_put(sheet, count > 0 ? TONE_PLAIN : TONE_DIM,
			  label_printf("%9s - %7s %8s %5s  ",
				       value_format(bins_edge_ns(&bins, i), UNIT_NS).s,
				       value_format(bins_edge_ns(&bins, next), UNIT_NS).s,
				       value_format(count, UNIT_COUNT).s,
				       count > 0 ? value_format(count / bins.total, UNIT_SHARE).s :
						   "")
				  .s);
		if (count > 0)
			draw_bar(sheet, count / bins.peak,
				 MIN(sheet_room(sheet), WIDEST_HISTOGRAM_BAR));
		sheet_newline(sheet);
	}
}

void draw_axis(struct sheet *sheet, struct axis axis, unsigned int width)
{
	struct ticks ticks = axis_ticks(&axis, width / TICK_SPACING + 1);
	unsigned int left = sheet->open.width, right = left + width;

	for (const struct tick *tick = ticks.at; tick < ticks.at + ticks.count; tick++) {
		unsigned int column = left + (unsigned int)(tick->share * width);

		if (column < sheet->open.width || column + 1 + strlen(tick->label.s) > right)
			continue;
		sheet_repeat(sheet, TONE_DIM, SYMBOL_RULE, column - sheet->open.width);
		sheet_glyph(sheet, TONE_DIM, sheet->charset == CHARSET_ASCII ? L'+' : L'┴');
		sheet_put(sheet, TONE_DIM, tick->label.s);
		sheet_repeat(sheet, TONE_DIM, SYMBOL_SPACE, sheet->open.width < right);
	}
	sheet_repeat(sheet, TONE_DIM, SYMBOL_RULE, (unsigned int)excess(right, sheet->open.width));
}

void draw_histogram(struct sheet *sheet, const json_t *dist, unsigned int height)
{
	unsigned int width = sheet->columns;
	struct bins bins;

	bins_fill(&bins, dist, sheet->columns);
	bins_widen(&bins, sheet->columns / 6);
	if (!bins.count)
		return;

	for (unsigned int line = 0; line < height; line++) {
		for (unsigned int x = 0; x < width; x++)
			draw_level(sheet, TONE_CYAN,
				   bins.counts[x * bins.count / width] / bins.peak, line, height);
		sheet_newline(sheet);
	}
	draw_axis(sheet, bins_axis(&bins), width);
	sheet_newline(sheet);
}
