#include "cli/tui/overview.h"

#include "analyzer/report/model/plot.h"
#include "cli/tui/graph.h"

#define NAME_WIDTH 11
#define FIGURES_WIDTH 25
#define PEAK_WIDTH 8
#define MOST_FINDINGS 3
#define GRAPH_COLUMN (NAME_WIDTH + FIGURES_WIDTH)

struct layout {
	unsigned int graph_lines;
	unsigned int list_lines; /* of findings, of CPUs and of processes */
	bool spaced;
	bool brief; /* no graphs of depth or of frame time */
};

/* The first that fits is used. */
static const struct layout layouts[] = {
	{ 4, 4, true, false }, { 3, 4, true, false },  { 2, 3, true, false },
	{ 1, 3, true, false }, { 1, 2, false, false }, { 1, 1, false, true },
};

struct overview {
	struct sheet *sheet;
	const struct scope *scope;
	const struct layout *layout;
	struct graph graph;
};

static void gap(const struct overview *overview)
{
	if (overview->layout->spaced)
		sheet_newline(overview->sheet);
}

/* A name, figures, and the history of @values; @unit says what its peak is shown as. */
static void graph_row(const struct overview *overview, const char *name, const char *figures,
		      const json_t *values, enum unit unit)
{
	static const unsigned int tones[] = {
		[UNIT_COUNT] = TONE_CYAN, [UNIT_RATE] = TONE_GREEN, [UNIT_NS] = TONE_YELLOW
	};
	unsigned int height = overview->layout->graph_lines;
	double peak = graph_peak(&overview->graph, values);
	struct sheet *sheet = overview->sheet;

	if (unit == UNIT_RATE)
		peak *= 1e9 / value_number(overview->graph.history, "step_ns");
	for (unsigned int line = 0; line < height; line++) {
		if (line + 1 == height) {
			sheet_left(sheet, TONE_DIM, label_printf("  %s", name).s, NAME_WIDTH);
			sheet_left(sheet, TONE_PLAIN, figures, FIGURES_WIDTH);
		}
		sheet_pad(sheet, TONE_PLAIN, GRAPH_COLUMN);
		graph_line(sheet, &overview->graph, tones[unit], values, line, height);
		if (!line)
			sheet_right(sheet, TONE_DIM, value_format(peak, unit).s, PEAK_WIDTH);
		sheet_newline(sheet);
	}
}

static void durations_row(const struct overview *overview, const char *name, const json_t *dist,
			  const json_t *series)
{
	if (value_amount(dist, "count") > 0 ||
	    graph_peak(&overview->graph, value_at(series, "max_ns")) > 0)
		graph_row(overview, name,
			  label_printf("p50 %-7s  p99 %s", value_label(dist, "p50").s,
				       value_label(dist, "p99").s)
				  .s,
			  value_at(series, "max_ns"), UNIT_NS);
}

static void end_heading(const struct overview *overview)
{
	struct sheet *sheet = overview->sheet;

	sheet_put(sheet, TONE_PLAIN, " ");
	sheet_repeat(sheet, TONE_DIM, SYMBOL_RULE, sheet_room(sheet));
	sheet_newline(sheet);
}

static size_t findings_shown(const struct overview *overview)
{
	return MIN(overview->layout->list_lines, MOST_FINDINGS);
}

/* Its margin is under the findings, and says if there are more of them. */
static void draw_time_axis(const struct overview *overview)
{
	size_t more = excess(value_length(overview->scope->snapshot, "findings"),
			     findings_shown(overview));

	if (more)
		sheet_put(overview->sheet, TONE_DIM, label_printf("+%zu on page 5", more).s);
	sheet_pad(overview->sheet, TONE_PLAIN, GRAPH_COLUMN);
	graph_axis(overview->sheet, &overview->graph);
	sheet_right(overview->sheet, TONE_DIM, "peak", PEAK_WIDTH);
	sheet_newline(overview->sheet);
}

static void put_trouble(struct sheet *sheet, unsigned int tone, const json_t *item,
			const char *path)
{
	if (value_amount(item, path) > 0)
		sheet_put(sheet, tone, label_printf("  %s %s", path, value_label(item, path).s).s);
}

static void draw_queue(const struct overview *overview, const json_t *queue)
{
	const json_t *past = history_queue(overview->graph.history, queue);
	struct label rate = value_label(queue, "rate");
	struct label depth = value_label(queue, "in_flight");
	struct sheet *sheet = overview->sheet;
	bool idle = value_amount(queue, "queued") + value_amount(queue, "in_flight") == 0 &&
		    !(graph_peak(&overview->graph, value_at(past, "queued")) > 0);

	sheet_left(sheet, TONE_BOLD, words_queue(overview->scope, queue).s, 16);
	if (!isnan(value_number(queue, SPLIT_HOST_SHARE))) {
		sheet_put(sheet, TONE_PLAIN, " ");
		draw_split(sheet, queue, sheet->columns / 4);
	} else if (idle) {
		sheet_put(sheet, TONE_DIM, " idle");
	} else if (value_is(queue, "pairing", "none")) {
		sheet_put(sheet, TONE_DIM, " this kernel traces no replies on it");
	}
	put_trouble(sheet, TONE_RED | TONE_BOLD, queue, "errors");
	end_heading(overview);
	if (idle)
		return;
	if (overview->layout->brief)
		rate = label_printf("%-7s depth %s", rate.s, depth.s);
	graph_row(overview, "rate", rate.s, value_at(past, "queued"), UNIT_RATE);
	if (!overview->layout->brief && !value_is(queue, "pairing", "none"))
		graph_row(overview, "depth",
			  label_printf("%s now, %s at most", depth.s,
				       value_label(queue, "depth_max").s)
				  .s,
			  value_at(past, "depth_max"), UNIT_COUNT);
	durations_row(overview, "unfenced", value_at(queue, "unfenced_ns"),
		      value_at(past, "unfenced"));
	durations_row(overview, "fenced", value_at(queue, "fenced_ns"), value_at(past, "fenced"));
	section_oldest(sheet, overview->scope, queue);
}

static void draw_scanout(const struct overview *overview, const json_t *scanout)
{
	const json_t *past = value_at(history_scanout(overview->graph.history, scanout), "frames");
	struct sheet *sheet = overview->sheet;

	sheet_put(sheet, TONE_BOLD, words_scanout(overview->scope, scanout).s);
	sheet_put(sheet, TONE_PLAIN,
		  label_printf("  %s frames/s", value_label(scanout, "rate").s).s);
	if (value_string(scanout, "process", NULL))
		sheet_put(sheet, TONE_PLAIN,
			  label_printf(" from %s", words_owner(overview->scope, scanout).s).s);
	/* A console that draws in bursts, as this view does, has late frames and no fault. */
	put_trouble(sheet,
		    value_is(overview->scope->view, "verdict.status", "healthy") ? TONE_DIM :
										   TONE_YELLOW,
		    scanout, "late");
	end_heading(overview);
	if (!overview->layout->brief)
		durations_row(overview, "frame", value_at(scanout, "frame_ns"), past);
}

static void draw_devices(const struct overview *overview)
{
	const json_t *queues = value_at(overview->scope->view, "queues"), *item;
	const json_t *scanouts = value_at(overview->scope->view, "scanouts");
	size_t i;

	value_foreach_drawn(queues, i, item) {
		if (i)
			gap(overview);
		else
			draw_time_axis(overview);
		draw_queue(overview, item);
	}
	value_foreach_drawn(scanouts, i, item) {
		gap(overview);
		draw_scanout(overview, item);
	}
}

static void draw_findings(const struct overview *overview)
{
	const json_t *findings = value_at(overview->scope->snapshot, "findings");
	size_t count = json_array_size(findings), shown = 0;

	/* Those that still hold come first. */
	for (int active = 1; active >= 0; active--)
		for (size_t i = 0; i < count && shown < findings_shown(overview); i++)
			if (value_flag(json_array_get(findings, i), "active") == active) {
				section_finding_brief(overview->sheet, overview->scope,
						      json_array_get(findings, i), false);
				shown++;
			}
}

static void list_busiest(struct sheet *sheet, const struct scope *scope, const struct table *table,
			 const char *title, unsigned int lines)
{
	struct rows rows = rows_gather(scope, table);
	struct grid grid;

	rows_order(&rows, table_width(table) - 1, false);
	grid = grid_fit(sheet, &rows, lines, -1);
	if (rows.count)
		draw_heading(sheet, title, NULL);
	for (size_t i = 0; i < MIN(rows.count, lines); i++) {
		sheet_put(sheet, TONE_PLAIN, "  ");
		grid_row(sheet, &grid, i, TONE_PLAIN);
	}
	rows_free(&rows);
}

static void draw_processes(const struct overview *overview)
{
	static const struct table on_gpu = {
		.list = "queues",
		.sublist = "processes",
		.columns = { { "", "", 0, words_owner },
			     { "", "^", 1, words_queue_brief },
			     { "", "rate", 0, NULL } },
	};
	static const struct table on_cpu = {
		.list = "sched.processes",
		.columns = { { "", "", 0, words_owner }, { "", "cpu_share", 0, NULL } },
	};
	struct sheet *sheet = overview->sheet;
	unsigned int half = sheet->columns / 2, lines = overview->layout->list_lines;
	struct sheet left = sheet_make((unsigned int)excess(half, 2), sheet->charset);
	struct sheet right = sheet_make(sheet->columns - half, sheet->charset);

	list_busiest(&left, overview->scope, &on_cpu, "Busiest on the CPUs", lines);
	list_busiest(&right, overview->scope, &on_gpu, "Busiest on the GPU", lines);
	for (size_t i = 0; i < MAX(left.count, right.count); i++) {
		sheet_copy(sheet, &left, i);
		sheet_pad(sheet, TONE_PLAIN, left.count ? half : 0);
		sheet_copy(sheet, &right, i);
		sheet_newline(sheet);
	}
	sheet_free(&left);
	sheet_free(&right);
}

static void draw_all(struct sheet *sheet, const struct scope *scope, const struct layout *layout)
{
	struct overview overview = { .sheet = sheet, .scope = scope, .layout = layout };

	overview.graph =
		graph_of(scope, (unsigned int)excess(sheet->columns, GRAPH_COLUMN + PEAK_WIDTH));
	gap(&overview);
	section_status(sheet, scope);
	sheet_wrap(sheet, TONE_BOLD, words_verdict(scope));
	draw_findings(&overview);
	draw_devices(&overview);
	gap(&overview);
	section_cpus(sheet, scope, layout->list_lines);
	if (layout->graph_lines > 1)
		gap(&overview);
	draw_processes(&overview);
}

static bool try_layout(struct sheet *sheet, const struct scope *scope, const struct layout *layout,
		       unsigned int lines)
{
	sheet_free(sheet);
	draw_all(sheet, scope, layout);
	return sheet->count <= lines;
}

void overview_draw(struct sheet *sheet, const struct scope *scope, unsigned int lines)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		struct layout longer = layouts[i];

		if (!try_layout(sheet, scope, &layouts[i], lines))
			continue;
		/* The lists take the lines that are left. */
		longer.list_lines += lines - (unsigned int)sheet->count;
		while (!try_layout(sheet, scope, &longer, lines))
			longer.list_lines--;
		return;
	}
}
