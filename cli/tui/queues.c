#include "cli/tui/queues.h"

#include "analyzer/report/model/plot.h"
#include "cli/tui/graph.h"

#define NAME_WIDTH 11
#define FIGURES_WIDTH 25
#define PEAK_WIDTH 8
#define GRAPH_COLUMN (NAME_WIDTH + FIGURES_WIDTH + 1)

struct layout {
	unsigned int graph_lines;
	unsigned int list_lines; /* of CPUs, and of processes */
	bool spaced;
	bool brief; /* no graph of depth */
};

/* The first that fits is used. */
static const struct layout layouts[] = {
	{ 4, 4, true, false }, { 3, 4, true, false },  { 2, 3, true, false },
	{ 1, 3, true, false }, { 1, 2, false, false }, { 1, 1, false, true },
};

struct drawing {
	struct sheet *sheet;
	const struct scope *scope;
	const struct layout *layout;
	struct graph graph;
};

static void gap(const struct drawing *drawing)
{
	if (drawing->layout->spaced)
		sheet_newline(drawing->sheet);
}

/* The history of @values. Its name, its bracket and its peak share a colour and a top line. */
static void graph_row(const struct drawing *drawing, const char *name, const char *figures,
		      const json_t *values, enum unit unit)
{
	static const unsigned int tones[] = {
		[UNIT_COUNT] = TONE_CYAN, [UNIT_RATE] = TONE_GREEN, [UNIT_NS] = TONE_YELLOW
	};
	unsigned int height = drawing->layout->graph_lines;
	double peak = graph_peak(&drawing->graph, values);
	struct sheet *sheet = drawing->sheet;

	if (unit == UNIT_RATE)
		peak *= 1e9 / value_number(drawing->graph.history, "step_ns");
	for (unsigned int line = 0; line < height; line++) {
		if (!line) {
			sheet_left(sheet, tones[unit], label_printf("  %s", name).s, NAME_WIDTH);
			sheet_left(sheet, TONE_PLAIN, figures, FIGURES_WIDTH);
		}
		sheet_pad(sheet, TONE_PLAIN, GRAPH_COLUMN - 1);
		graph_bracket(sheet, tones[unit], line, height);
		graph_line(sheet, &drawing->graph, tones[unit], values, line, height);
		if (!line)
			sheet_right(sheet, tones[unit], value_format(peak, unit).s, PEAK_WIDTH);
		sheet_newline(sheet);
	}
}

static void durations_row(const struct drawing *drawing, const char *name, const json_t *dist,
			  const json_t *series)
{
	if (value_amount(dist, "count") > 0 ||
	    graph_peak(&drawing->graph, value_at(series, "max_ns")) > 0)
		graph_row(drawing, name,
			  label_printf("p50 %-7s  p99 %s", value_label(dist, "p50").s,
				       value_label(dist, "p99").s)
				  .s,
			  value_at(series, "max_ns"), UNIT_NS);
}

static void draw_time_axis(const struct drawing *drawing)
{
	sheet_pad(drawing->sheet, TONE_PLAIN, GRAPH_COLUMN);
	graph_axis(drawing->sheet, &drawing->graph);
	sheet_right(drawing->sheet, TONE_DIM, "peak", PEAK_WIDTH);
	sheet_newline(drawing->sheet);
}

static void draw_queue(const struct drawing *drawing, const json_t *queue)
{
	const json_t *past = history_queue(drawing->graph.history, queue);
	struct label rate = value_label(queue, "rate");
	struct label depth = value_label(queue, "in_flight");
	struct sheet *sheet = drawing->sheet;
	bool idle = value_amount(queue, "queued") + value_amount(queue, "in_flight") == 0 &&
		    !(graph_peak(&drawing->graph, value_at(past, "queued")) > 0);

	sheet_left(sheet, TONE_BOLD, words_queue(drawing->scope, queue).s, 16);
	if (!isnan(value_number(queue, SPLIT_HOST_SHARE))) {
		sheet_put(sheet, TONE_PLAIN, " ");
		draw_split(sheet, queue, sheet->columns / 4);
	} else if (idle) {
		sheet_put(sheet, TONE_DIM, " idle");
	} else if (value_is(queue, "pairing", "none")) {
		sheet_put(sheet, TONE_DIM, " this kernel traces no replies on it");
	}
	if (value_amount(queue, "errors") > 0)
		sheet_put(sheet, TONE_RED | TONE_BOLD,
			  label_printf("  errors %s", value_label(queue, "errors").s).s);
	sheet_put(sheet, TONE_PLAIN, " ");
	sheet_repeat(sheet, TONE_DIM, SYMBOL_RULE, sheet_room(sheet));
	sheet_newline(sheet);
	if (idle)
		return;
	if (drawing->layout->brief)
		rate = label_printf("%-7s depth %s", rate.s, depth.s);
	graph_row(drawing, "rate", rate.s, value_at(past, "queued"), UNIT_RATE);
	if (!drawing->layout->brief && !value_is(queue, "pairing", "none"))
		graph_row(drawing, "depth",
			  label_printf("%s now, %s at most", depth.s,
				       value_label(queue, "depth_max").s)
				  .s,
			  value_at(past, "depth_max"), UNIT_COUNT);
	durations_row(drawing, "unfenced", value_at(queue, "unfenced_ns"),
		      value_at(past, "unfenced"));
	durations_row(drawing, "fenced", value_at(queue, "fenced_ns"), value_at(past, "fenced"));
	section_oldest(sheet, drawing->scope, queue);
}

static void draw_devices(const struct drawing *drawing)
{
	const json_t *queues = value_at(drawing->scope->view, "queues"), *item;
	size_t i;

	value_foreach_drawn(queues, i, item) {
		if (i)
			gap(drawing);
		else
			draw_time_axis(drawing);
		draw_queue(drawing, item);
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

static void draw_processes(const struct drawing *drawing)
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
	struct sheet *sheet = drawing->sheet;
	unsigned int half = sheet->columns / 2, lines = drawing->layout->list_lines;
	struct sheet left = sheet_make((unsigned int)excess(half, 2), sheet->charset);
	struct sheet right = sheet_make(sheet->columns - half, sheet->charset);

	list_busiest(&left, drawing->scope, &on_cpu, "Busiest on the CPUs", lines);
	list_busiest(&right, drawing->scope, &on_gpu, "Busiest on the GPU", lines);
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
	struct drawing drawing = { .sheet = sheet, .scope = scope, .layout = layout };

	drawing.graph =
		graph_of(scope, (unsigned int)excess(sheet->columns, GRAPH_COLUMN + PEAK_WIDTH));
	draw_devices(&drawing);
	gap(&drawing);
	section_cpus(sheet, scope, layout->list_lines);
	if (layout->graph_lines > 1)
		gap(&drawing);
	draw_processes(&drawing);
}

static bool try_layout(struct sheet *sheet, const struct scope *scope, const struct layout *layout,
		       unsigned int lines)
{
	sheet_free(sheet);
	draw_all(sheet, scope, layout);
	return sheet->count <= lines;
}

void queues_draw(struct sheet *sheet, const struct scope *scope, unsigned int lines)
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
