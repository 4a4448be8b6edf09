#include "cli/tui/graph.h"

#include <string.h>

#include "analyzer/report/model/plot.h"

#define RECENT_NS 120e9

struct steps {
	size_t from, to;
};

struct graph graph_of(const struct scope *scope, unsigned int width)
{
	bool scrolling = scope->window && value_is(scope->snapshot, "source.kind", "live");
	struct graph graph = { .width = MAX(width, 1), .scrolling = scrolling };
	long steps;

	graph.history = value_at(scope->snapshot, scrolling ? "history.recent" : "history.whole");
	steps = (long)history_steps(graph.history);
	graph.span = steps;
	if (scrolling && steps) {
		double kept = RECENT_NS / value_number(graph.history, "step_ns");

		graph.span = (long)fmax(fmin(graph.width, kept), 1);
		/* Without the last step: it is still filling, and would always read as a dip. */
		graph.first = steps - 1 - graph.span;
	}
	return graph;
}

static struct steps steps_of(const struct graph *graph, unsigned int column)
{
	long from = graph->first + graph->span * (long)column / (long)graph->width;
	long to = graph->first + graph->span * (long)(column + 1) / (long)graph->width;

	return (struct steps){ (size_t)MAX(from, 0), (size_t)MAX(MAX(to, from + 1), 0) };
}

static double column_value(const struct graph *graph, const json_t *values, unsigned int column)
{
	struct steps steps = steps_of(graph, column);
	double largest = NAN;

	for (size_t i = steps.from; i < steps.to; i++)
		largest = fmax(largest, value_number(json_array_get(values, i), ""));
	return largest;
}

double graph_peak(const struct graph *graph, const json_t *values)
{
	double peak = NAN;

	for (unsigned int x = 0; x < graph->width; x++)
		peak = fmax(peak, column_value(graph, values, x));
	return peak;
}

void graph_line(struct sheet *sheet, const struct graph *graph, unsigned int tone,
		const json_t *values, unsigned int line, unsigned int height)
{
	/* Short of the top, so that a full graph does not merge with the one above it. */
	double top = graph_peak(graph, values) * (8.0 * height) / (8.0 * height - 1);

	for (unsigned int x = 0; x < graph->width; x++) {
		double value = column_value(graph, values, x);

		if (value > 0 || line + 1 < height)
			draw_level(sheet, tone, value / top, line, height);
		else
			sheet_repeat(sheet, TONE_DIM,
				     sheet->charset == CHARSET_ASCII ? SYMBOL_SPACE : SYMBOL_TRACK,
				     1);
	}
}

void graph_axis(struct sheet *sheet, const struct graph *graph)
{
	struct label span = value_format_round(
		(double)graph->span * value_number(graph->history, "step_ns"), UNIT_NS);
	struct label left = graph->scrolling ? label_printf("%s ago ", span.s) : label_printf("0 ");
	struct label right = label_printf(" %s", graph->scrolling ? "now" : span.s);

	sheet_put(sheet, TONE_DIM, left.s);
	sheet_repeat(sheet, TONE_DIM, SYMBOL_RULE,
		     (unsigned int)excess(graph->width, strlen(left.s) + strlen(right.s)));
	sheet_put(sheet, TONE_DIM, right.s);
}

/* The count for each step, in the bands from @low up to @high, under one column. */
static double heat_at(const struct graph *graph, const json_t *heat, unsigned int column,
		      unsigned int low, unsigned int high)
{
	struct steps steps = steps_of(graph, column);
	double sum = 0;

	for (size_t i = steps.from; i < steps.to; i++)
		for (unsigned int band = low; band < high; band++)
			sum += value_amount(json_array_get(json_array_get(heat, i), band), "");
	return sum > 0 ? sum / (double)(steps.to - steps.from) : 0;
}

static double heat_peak(const struct graph *graph, const json_t *heat, unsigned int low,
			unsigned int high)
{
	double peak = 0;

	for (unsigned int x = 0; x < graph->width; x++)
		peak = fmax(peak, heat_at(graph, heat, x, low, high));
	return peak;
}

static void heat_cell(struct sheet *sheet, double count, double peak)
{
	const wchar_t *shades = sheet->charset == CHARSET_ASCII ? L".:*#" : L"░▒▓█";
	unsigned int shade = value_scale(log1p(count), log1p(peak), 3);

	sheet_glyph(sheet, count > 0 ? TONE_YELLOW : TONE_PLAIN, count > 0 ? shades[shade] : L' ');
}

void graph_heat(struct sheet *sheet, const struct graph *graph, const json_t *series,
		unsigned int height)
{
	const json_t *heat = value_at(series, "heat");
	unsigned int low = 0, high = HEAT_BANDS, merged, rows;
	double peak = 0;

	while (low < high && heat_peak(graph, heat, low, low + 1) == 0)
		low++;
	while (low < high && heat_peak(graph, heat, high - 1, high) == 0)
		high--;
	if (low == high || !height)
		return;
	merged = (high - low + height - 1) / height;
	rows = (high - low + merged - 1) / merged;
	for (unsigned int band = low; band < high; band += merged)
		peak = fmax(peak, heat_peak(graph, heat, band, band + merged));
	while (rows--) {
		unsigned int band = low + rows * merged;

		sheet_right(sheet, TONE_DIM,
			    label_printf("%s+ ", value_format(heat_band_ns(band), UNIT_NS).s).s,
			    GRAPH_HEAT_MARGIN);
		for (unsigned int x = 0; x < graph->width; x++)
			heat_cell(sheet, heat_at(graph, heat, x, band, band + merged), peak);
		sheet_newline(sheet);
	}
	sheet_pad(sheet, TONE_PLAIN, GRAPH_HEAT_MARGIN);
	graph_axis(sheet, graph);
	sheet_newline(sheet);
}
