#include "cli/tui/frames.h"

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
	const json_t *hitch, *still; /* or NULL */
};

static void draw_findings(struct sheet *sheet, const struct scope *scope)
{
	const json_t *findings = value_at(scope->snapshot, "findings"), *finding;
	size_t i, shown = 0, left_out = 0;

	/* Those that still hold come first. */
	for (int active = 1; active >= 0; active--) {
		json_array_foreach(findings, i, finding) {
			if (value_flag(finding, "active") != active ||
			    finding == verdict_finding(scope))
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

static bool column_shows(const struct chart *chart, unsigned int x, const json_t *spell)
{
	return graph_column_overlaps(&chart->graph, x, value_number(spell, "start_ns"),
				     value_number(spell, "duration_ns"));
}

/* A hitch fills all its columns, since a freeze has no frames to show. @gap has its times. */
static void place_hitch(const struct chart *chart, struct bar *bars, const json_t *hitch,
			const json_t *gap)
{
	/* The longest come first, and only the selected one may hide them. */
	for (unsigned int x = 0; x < chart->graph.width; x++)
		if ((!bars[x].hitch || hitch == chart->selected) && column_shows(chart, x, gap))
			bars[x] = (struct bar){ fmax(bars[x].ns, value_number(gap, "duration_ns")),
						hitch, NULL };
}

/* Returns the tallest bar. */
static double measure_bars(const struct chart *chart, const json_t *stream, struct bar *bars)
{
	const json_t *longest =
		value_at(history_stream(chart->graph.history, stream), "frames.max_ns");
	const json_t *stills = value_at(stream, "stills"), *item;
	double column_ns = graph_span_ns(&chart->graph) / chart->graph.width;
	double peak_ns = NAN;
	size_t i;

	/* A frame is counted where it ended, and also fills the empty columns that it lasted. */
	for (unsigned int x = chart->graph.width, end = x; x--;) {
		bars[x] = (struct bar){ graph_value(&chart->graph, longest, x), NULL, NULL };
		if (!isnan(bars[x].ns))
			end = x;
		else if (end < chart->graph.width && (end - x - 1) * column_ns < bars[end].ns)
			bars[x].ns = bars[end].ns;
	}
	value_foreach_drawn(stills, i, item)
		for (unsigned int x = 0; x < chart->graph.width; x++)
			if (!bars[x].still && column_shows(chart, x, item))
				bars[x].still = item;
	hitch_foreach(chart->scope, i, item)
		if (hitch_gap(item, stream))
			place_hitch(chart, bars, item, hitch_gap(item, stream));
	for (unsigned int x = 0; x < chart->graph.width; x++)
		peak_ns = fmax(peak_ns, bars[x].ns);
	return peak_ns;
}

/* The marks need no colour, and the selected hitch's stand out as its row does. */
static void draw_mark(struct sheet *sheet, const struct chart *chart, const struct bar *bar,
		      const char *otherwise)
{
	if (bar->hitch && bar->hitch == chart->selected)
		sheet_put(sheet, TONE_CYAN | TONE_REVERSE, "*");
	else if (bar->hitch)
		sheet_put(sheet, activity_tone(activity_of(bar->hitch)), "^");
	else if (value_is(bar->still, "kind", "unexplained"))
		sheet_put(sheet, TONE_YELLOW, "?");
	else
		sheet_put(sheet, TONE_DIM, bar->still ? "~" : otherwise);
}

static void draw_marks(struct sheet *sheet, const struct chart *chart, const struct bar *bars)
{
	bool hitches = false, stills = false;

	for (unsigned int x = 0; x < chart->graph.width; x++) {
		hitches |= bars[x].hitch != NULL;
		stills |= bars[x].still != NULL;
	}
	sheet_right(sheet, TONE_DIM, hitches ? "hitches " : stills ? "still " : "", SCALE_WIDTH);
	for (unsigned int x = 0; x < chart->graph.width; x++)
		draw_mark(sheet, chart, &bars[x], " ");
	sheet_newline(sheet);
}

/* A tick for each press, and a hitch's marks for as long as a late one took. */
static void draw_presses(struct sheet *sheet, const struct chart *chart)
{
	const json_t *presses = value_at(chart->scope->snapshot, "presses"), *item;
	struct bar bars[SHEET_MAX_COLUMNS] = { 0 };
	size_t i;

	hitch_foreach(chart->scope, i, item)
		if (value_is(item, "stream", "input"))
			place_hitch(chart, bars, item, item);
	sheet_right(sheet, TONE_DIM, "presses ", SCALE_WIDTH);
	for (unsigned int x = 0; x < chart->graph.width; x++) {
		bool pressed = false;

		json_array_foreach(presses, i, item)
			pressed |= graph_column_overlaps(&chart->graph, x,
							 value_number(item, "time_ns"), 0);
		draw_mark(sheet, chart, &bars[x], pressed ? "|" : " ");
	}
	sheet_newline(sheet);
}

/* The longest still spell of all the streams. The table of streams has each one's. */
static void draw_still(struct sheet *sheet, const struct scope *scope)
{
	const json_t *streams = value_at(scope->view, "streams"), *stream, *stillest = NULL;
	size_t i;

	value_foreach_drawn(streams, i, stream)
		if (value_amount(stream_longest_still(stream), "duration_ns") >
		    value_amount(stream_longest_still(stillest), "duration_ns"))
			stillest = stream;
	if (stillest)
		sheet_wrap(sheet, TONE_DIM,
			   label_printf("%s was %s", words_stream(scope, stillest).s,
					words_stream_still(scope, stillest).s)
				   .s);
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
	if (hitch_gap(chart->selected, stream))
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
	const json_t *streams = value_at(chart->scope->view, "streams"), *stream;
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
	bool has_presses = value_amount(chart->scope->view, "input.presses") > 0;
	unsigned int room = (unsigned int)excess(lines, 1 + has_presses);
	unsigned int most = MAX(room / (LOWEST_GRAPH + GRAPH_FRAME), 1), count, shown;
	bool chosen[VALUE_MAX_DRAWN] = { 0 };
	const json_t *stream;
	size_t i;

	count = choose_streams(chart, most, chosen);
	shown = MIN(count, most);
	if (!count && !has_presses) {
		sheet_newline(sheet);
		sheet_wrap(sheet, TONE_PLAIN, "No frames to draw. Page 7 has the GPU's queues.");
		sheet_newline(sheet);
		return;
	}
	chart->height =
		(unsigned int)MIN(MAX(excess(room / MAX(shown, 1), GRAPH_FRAME), 1), chart->height);
	value_foreach_drawn(value_at(chart->scope->view, "streams"), i, stream)
		if (chosen[i])
			draw_stream(sheet, chart, stream);
	if (has_presses)
		draw_presses(sheet, chart);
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
		/* At most: the selected hitch's path and stack need room too. */
		.height = MIN(lines / 4 + 1, TALLEST_GRAPH),
		.graph = graph_of(scope, (unsigned int)excess(sheet->columns, SCALE_WIDTH)),
		.selected = listing_table(PAGE_FRAMES, place) == &table_hitches ? selected : NULL
	};

	section_status(sheet, scope);
	sheet_wrap(sheet, TONE_BOLD, words_verdict(scope));
	section_source(sheet, scope);
	draw_findings(sheet, scope);
	section_input(sheet, scope);
	draw_still(sheet, scope);
	draw_streams(sheet, &chart,
		     (unsigned int)excess(lines, sheet->count + MAX(SHORTEST_LIST, lines / 3)));
	listing_draw(sheet, scope, PAGE_FRAMES, place, lines);
}
