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
	graph.from_ns = fmax(scope_moment_ns(scope, graph.history, "start_ns"), 0);
	if (scrolling && steps) {
		double kept = RECENT_NS / value_number(graph.history, "step_ns");

		graph.span = (long)fmax(fmin(graph.width, kept), 1);
		/* Without the last step: it is still filling, and would always read as a dip. */
		graph.first = steps - 1 - graph.span;
	}
	return graph;
}

double graph_span_ns(const struct graph *graph)
{
	return (double)graph->span * value_number(graph->history, "step_ns");
}

static struct steps steps_of(const struct graph *graph, unsigned int column)
{
	long from = graph->first + graph->span * (long)column / (long)graph->width;
	long to = graph->first + graph->span * (long)(column + 1) / (long)graph->width;

	return (struct steps){ (size_t)MAX(from, 0), (size_t)MAX(MAX(to, from + 1), 0) };
}

bool graph_column_overlaps(const struct graph *graph, unsigned int column, double start_ns,
			   double duration_ns)
{
	struct steps steps = steps_of(graph, column);
	double step_ns = value_number(graph->history, "step_ns");

	start_ns -= value_number(graph->history, "start_ns");
	return steps.to && start_ns < (double)steps.to * step_ns &&
	       start_ns + duration_ns >= (double)steps.from * step_ns;
}

double graph_value(const struct graph *graph, const json_t *values, unsigned int column)
{
	struct steps steps = steps_of(graph, column);
	double largest = NAN;

	for (size_t i = steps.from; i < steps.to; i++)
		largest = fmax(largest, history_value(values, i));
	return largest;
}

double graph_peak(const struct graph *graph, const json_t *values)
{
	double peak = NAN;

	for (unsigned int x = 0; x < graph->width; x++)
		peak = fmax(peak, graph_value(graph, values, x));
	return peak;
}

void graph_cell(struct sheet *sheet, unsigned int tone, double share, unsigned int line,
		unsigned int height)
{
	/* Short of the top, so that a full graph does not merge with the one above it. */
	if (share > 0 || line + 1 < height)
		draw_level(sheet, tone, share * (1 - 1 / (8.0 * height)), line, height);
	else
		sheet_repeat(sheet, TONE_DIM,
			     sheet->charset == CHARSET_ASCII ? SYMBOL_SPACE : SYMBOL_TRACK, 1);
}

void graph_line(struct sheet *sheet, const struct graph *graph, unsigned int tone,
		const json_t *values, unsigned int line, unsigned int height)
{
	double peak = graph_peak(graph, values);

	for (unsigned int x = 0; x < graph->width; x++)
		graph_cell(sheet, tone, graph_value(graph, values, x) / peak, line, height);
}

void graph_bracket(struct sheet *sheet, unsigned int tone, unsigned int line, unsigned int height)
{
	/* For the top line, a middle one, the bottom one, and a graph of one line. */
	const wchar_t *parts = sheet->charset == CHARSET_ASCII ? L"/|\\[" : L"┌│└[";

	sheet_glyph(sheet, tone, parts[height == 1 ? 3 : (line > 0) + (line + 1 == height)]);
}

void graph_axis(struct sheet *sheet, const struct graph *graph)
{
	double span_ns = graph_span_ns(graph);
	struct label ago = label_printf("%s ago ", value_format_round(span_ns, UNIT_NS).s);

	if (!graph->scrolling) {
		draw_axis(sheet,
			  (struct axis){ graph->from_ns, graph->from_ns + span_ns, SCALE_CLOCK,
					 UNIT_NS },
			  graph->width);
		return;
	}
	sheet_put(sheet, TONE_DIM, ago.s);
	sheet_repeat(sheet, TONE_DIM, SYMBOL_RULE,
		     (unsigned int)excess(graph->width, strlen(ago.s) + strlen(" now")));
	sheet_put(sheet, TONE_DIM, " now");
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
