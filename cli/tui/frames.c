#include "cli/tui/frames.h"

#include "analyzer/report/model/plot.h"
#include "analyzer/report/model/verdict.h"
#include "analyzer/report/term/hitch.h"
#include "cli/tui/graph.h"

#define SCALE_WIDTH 8
#define MOST_FINDINGS 2
#define LOWEST_GRAPH 2
#define TALLEST_GRAPH 12
/* Each graph has a heading above it, and a line for its marks below. */
#define GRAPH_FRAME 2
#define SHORTEST_LIST 6

struct chart {
	const struct scope *scope;
	struct graph graph;
	const json_t *selected; /* a hitch, or NULL */
	unsigned int height;
};

/* What one column of a stream's graph shows. */
struct bar {
	double ns;
	const json_t *hitch; /* or NULL */
};

static void draw_findings(struct sheet *sheet, const struct scope *scope)
{
	const json_t *findings = value_at(scope->snapshot, "findings"), *finding;
	size_t i, shown = 0, left_out = 0;

	/* Those that still hold come first. */
	for (int active = 1; active >= 0; active--) {
		json_array_foreach(findings, i, finding) {
			if (value_flag(finding, "active") != active ||
			    words_verdict_repeats(scope, finding))
				continue;
			if (shown++ < MOST_FINDINGS)
				section_finding_brief(sheet, scope, finding, false);
			else
				left_out++;
		}
	}
	if (left_out)
		sheet_wrap(sheet, TONE_DIM,
			   label_printf("%zu more findings on page 5", left_out).s);
}

/* A hitch fills all its columns, since a freeze has no frames to show. Returns the tallest bar. */
static double measure_bars(const struct chart *chart, const json_t *stream, struct bar *bars)
{
	const json_t *longest =
		value_at(history_stream(chart->graph.history, stream), "frames.max_ns");
	const json_t *hitches = value_at(chart->scope->snapshot, "hitches.worst"), *hitch;
	double column_ns = graph_span_ns(&chart->graph) / chart->graph.width;
	double peak_ns = graph_peak(&chart->graph, longest);
	size_t i;

	/* A frame is counted where it ended, and also fills the empty columns that it lasted. */
	for (unsigned int x = chart->graph.width, end = x; x--;) {
		bars[x] = (struct bar){ graph_value(&chart->graph, longest, x), NULL };
		if (!isnan(bars[x].ns))
			end = x;
		else if (end < chart->graph.width && (end - x - 1) * column_ns < bars[end].ns)
			bars[x].ns = bars[end].ns;
	}
	json_array_foreach(hitches, i, hitch) {
		double start_ns = value_number(hitch, "start_ns"),
		       ns = value_number(hitch, "duration_ns");

		if (!hitch_in_stream(hitch, stream))
			continue;
		for (unsigned int x = 0; x < chart->graph.width; x++) {
			/* The longest come first, and only the selected one may hide them. */
			if ((bars[x].hitch && hitch != chart->selected) ||
			    !graph_column_overlaps(&chart->graph, x, start_ns, ns))
				continue;
			bars[x] = (struct bar){ fmax(bars[x].ns, ns), hitch };
			peak_ns = fmax(peak_ns, ns);
		}
	}
	return peak_ns;
}

/* The marks need no colour, and the selected hitch's stand out as its row does. */
static void draw_marks(struct sheet *sheet, const struct chart *chart, const struct bar *bars)
{
	for (unsigned int x = 0; x < chart->graph.width; x++) {
		if (!bars[x].hitch)
			continue;
		if (!sheet->open.width)
			sheet_right(sheet, TONE_DIM, "hitches", SCALE_WIDTH - 1);
		sheet_pad(sheet, TONE_PLAIN, SCALE_WIDTH + x);
		if (bars[x].hitch == chart->selected)
			sheet_put(sheet, TONE_CYAN | TONE_REVERSE, "*");
		else
			sheet_put(sheet, activity_tone(activity_of(bars[x].hitch)), "^");
	}
	sheet_newline(sheet);
}

static struct label words_figures(const json_t *stream)
{
	struct label text = label_printf("frame time");

	words_append_figure(&text, "typically ", stream, "frame_ns.p50", "");
	words_append_figure(&text, "", stream, "rate", "");
	words_append_figure(&text, "", stream, "hitches",
			    value_amount(stream, "hitches") == 1 ? " hitch" : " hitches");
	words_append_figure(&text, "", stream, "late", " late");
	return text;
}

static void draw_stream(struct sheet *sheet, const struct chart *chart, const json_t *stream)
{
	struct bar bars[SHEET_MAX_COLUMNS];
	double peak_ns = measure_bars(chart, stream, bars);

	draw_heading(sheet, words_stream(chart->scope, stream).s, words_figures(stream).s);
	for (unsigned int line = 0; line < chart->height; line++) {
		sheet_right(sheet, TONE_DIM,
			    !line		      ? value_format(peak_ns, UNIT_NS).s :
			    line + 1 == chart->height ? "0" :
							"",
			    SCALE_WIDTH - 1);
		graph_bracket(sheet, TONE_DIM, line, chart->height);
		for (unsigned int x = 0; x < chart->graph.width; x++)
			graph_cell(sheet,
				   bars[x].hitch ? activity_tone(activity_of(bars[x].hitch)) :
						   TONE_GREEN,
				   bars[x].ns / peak_ns, line, chart->height);
		sheet_newline(sheet);
	}
	draw_marks(sheet, chart, bars);
}

/* From 0 for a stream with nothing to show. Where room is short, the highest are drawn. */
static int stream_rank(const struct chart *chart, const json_t *stream)
{
	if (hitch_in_stream(chart->selected, stream))
		return 3;
	if (value_amount(stream, "hitches") > 0)
		return 2;
	return graph_peak(&chart->graph, value_at(history_stream(chart->graph.history, stream),
						  "frames.max_ns")) > 0;
}

/* Marks no more than @most of the streams as @chosen. Returns how many have something to show. */
static unsigned int choose_streams(const struct chart *chart, unsigned int most,
				   bool chosen[VALUE_MAX_DRAWN])
{
	const json_t *streams = scope_streams(chart->scope), *stream;
	int ranks[VALUE_MAX_DRAWN] = { 0 };
	unsigned int count = 0;
	size_t i;

	value_foreach_drawn(streams, i, stream)
		ranks[i] = stream_rank(chart, stream);
	for (int rank = 3; rank > 0; rank--)
		for (i = 0; i < VALUE_MAX_DRAWN; i++)
			if (ranks[i] == rank)
				chosen[i] = count++ < most;
	return count;
}

static void draw_streams(struct sheet *sheet, struct chart *chart, unsigned int lines)
{
	unsigned int room = (unsigned int)excess(lines, 1);
	unsigned int most = MAX(room / (LOWEST_GRAPH + GRAPH_FRAME), 1), count, shown;
	bool chosen[VALUE_MAX_DRAWN] = { 0 };
	const json_t *stream;
	size_t i;

	count = choose_streams(chart, most, chosen);
	shown = MIN(count, most);
	if (!count) {
		sheet_newline(sheet);
		sheet_wrap(sheet, TONE_PLAIN, "No frames to draw. Page 7 has the GPU's queues.");
		sheet_newline(sheet);
		return;
	}
	chart->height = (unsigned int)MIN(MAX(excess(room / shown, GRAPH_FRAME), 1), TALLEST_GRAPH);
	value_foreach_drawn(scope_streams(chart->scope), i, stream)
		if (chosen[i])
			draw_stream(sheet, chart, stream);
	sheet_left(sheet, TONE_DIM, count > shown ? label_printf("+%u more", count - shown).s : "",
		   SCALE_WIDTH);
	graph_axis(sheet, &chart->graph);
	sheet_newline(sheet);
}

void frames_draw(struct sheet *sheet, const struct scope *scope, struct place *place,
		 unsigned int lines)
{
	const json_t *selected = listing_selection(scope, PAGE_FRAMES, place, false);
	struct chart chart = {
		.scope = scope,
		.graph = graph_of(scope, (unsigned int)excess(sheet->columns, SCALE_WIDTH)),
		.selected = listing_table(PAGE_FRAMES, place) == &table_hitches ? selected : NULL
	};

	section_status(sheet, scope);
	sheet_wrap(sheet, TONE_BOLD, words_verdict(scope));
	section_source(sheet, scope);
	draw_findings(sheet, scope);
	draw_streams(sheet, &chart,
		     (unsigned int)excess(lines, sheet->count + MAX(SHORTEST_LIST, lines / 3)));
	listing_draw(sheet, scope, PAGE_FRAMES, place, lines);
}
