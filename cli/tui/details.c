#include "cli/tui/details.h"

#include "analyzer/report/model/plot.h"
#include "analyzer/report/term/hitch.h"
#include "cli/tui/graph.h"

#define TALLEST_HISTOGRAM 10

/* With its heading, in no more than @lines. */
static void add_histogram(struct sheet *sheet, const struct scope *scope, const char *title,
			  const json_t *dist, unsigned int lines)
{
	if (value_amount(dist, "count") == 0 || !lines)
		return;
	draw_heading(sheet, title, words_percentiles(scope, dist).s);
	if (lines > 2)
		draw_histogram(sheet, dist, MIN(lines - 2, TALLEST_HISTOGRAM));
}

static void add_heat(struct sheet *sheet, const struct graph *graph, const char *title,
		     const char *remark, const json_t *series, unsigned int lines)
{
	if (sheet->count + 3 > lines || !(graph_peak(graph, value_at(series, "count")) > 0))
		return;
	draw_heading(sheet, title, remark);
	graph_heat(sheet, graph, series, lines - (unsigned int)sheet->count - 1);
}

static struct graph heat_graph(const struct sheet *sheet, const struct scope *scope)
{
	return graph_of(scope, (unsigned int)excess(sheet->columns, GRAPH_HEAT_MARGIN));
}

/* An empty line, if there is room to spare. Returns the lines that are left. */
static unsigned int begin(struct sheet *sheet, unsigned int lines)
{
	if (lines > 14)
		sheet_newline(sheet);
	return (unsigned int)excess(lines, sheet->count);
}

static void show_command_type(struct sheet *sheet, const struct scope *scope,
			      const struct table_row *row, unsigned int lines)
{
	const char *fencing = value_flag(row->item, "fenced") ? "fenced" : "unfenced";
	struct graph graph = heat_graph(sheet, scope);

	add_histogram(sheet, scope, value_string(row->item, "type", "-"),
		      value_at(row->item, "latency_ns"), begin(sheet, lines) * 9 / 20);
	add_heat(
		sheet, &graph, "Latency over time",
		label_printf("all %s commands on %s", fencing, words_queue(scope, row->parent).s).s,
		value_at(history_queue(graph.history, row->parent), fencing), lines);
}

static void show_stream(struct sheet *sheet, const struct scope *scope, const struct table_row *row,
			unsigned int lines)
{
	begin(sheet, lines);
	section_field(sheet, "Longest", TONE_PLAIN, words_stream_still(scope, row->item).s);
	add_histogram(sheet, scope, "Frame time", value_at(row->item, "frame_ns"),
		      (unsigned int)excess(lines, sheet->count));
}

static void show_input(struct sheet *sheet, const struct scope *scope, const struct table_row *row,
		       unsigned int lines)
{
	add_histogram(sheet, scope, "Lag", value_at(row->item, "lag_ns"), begin(sheet, lines));
}

static void show_hitch(struct sheet *sheet, const struct scope *scope, const struct table_row *row,
		       unsigned int lines)
{
	if (lines < 5)
		return;
	draw_section(sheet, "Path", words_hitch_title(scope, row->item).s);
	section_lanes(sheet, scope, row->item, lines - 3 - !!value_length(row->item, "stacks"));
	section_stack_line(sheet, scope, row->item);
}

static void show_command(struct sheet *sheet, const struct scope *scope,
			 const struct table_row *row, unsigned int lines)
{
	const json_t *command = row->item;
	struct label identity = words_queue(scope, command);
	static const char *const ids[] = { "seqno", "fence", "context", "resource" };

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		if (!isnan(value_number(command, ids[i])))
			words_append(
				&identity,
				label_printf("%s %s", ids[i], value_label(command, ids[i]).s).s);
	draw_section(sheet, value_string(command, "type", "-"), NULL);
	section_field(sheet, "Command", TONE_PLAIN, identity.s);
	section_field(sheet, "Owner", TONE_PLAIN,
		      label_printf("%s, queued by %s",
				   words_owner(scope, value_at(command, "owner")).s,
				   words_owner(scope, value_at(command, "submitter")).s)
			      .s);
	section_field(sheet, "Reply", TONE_PLAIN,
		      label_printf("%s after %s", value_string(command, "reply", "-"),
				   value_label(command, "latency_ns").s)
			      .s);
	section_field(sheet, "Time", TONE_PLAIN, words_split(scope, command).s);
	section_field(sheet, "In the host", TONE_PLAIN, words_host_split(scope, command).s);
	section_field(sheet, "Meanwhile", TONE_PLAIN, words_meanwhile(scope, command).s);
	section_field(sheet, "Held up", TONE_YELLOW, words_held_up(scope, command).s);
}

static void show_tally(struct sheet *sheet, const struct scope *scope, const struct table_row *row,
		       unsigned int lines)
{
	begin(sheet, lines);
	draw_heading(sheet, "Host or guest", NULL);
	draw_split(sheet, row->item, sheet->columns / 2);
	sheet_newline(sheet);
	sheet_wrap(sheet, TONE_PLAIN, words_split(scope, row->item).s);
	lines = (unsigned int)excess(lines, sheet->count) / 2;
	add_histogram(sheet, scope, "Unfenced", value_at(row->item, "unfenced_ns"), lines);
	add_histogram(sheet, scope, "Fenced", value_at(row->item, "fenced_ns"), lines);
}

static void show_process(struct sheet *sheet, const struct scope *scope,
			 const struct table_row *row, unsigned int lines)
{
	struct rows threads = rows_gather(scope, &table_tasks);
	size_t kept = 0;

	for (size_t i = 0; i < threads.count; i++) {
		const json_t *pid = value_at(threads.at[i].item, "pid");

		if (json_equal(json_is_integer(pid) ? pid : value_at(threads.at[i].item, "tid"),
			       value_at(row->item, "pid")))
			threads.at[kept++] = threads.at[i];
	}
	threads.count = MIN(kept, excess(lines, 3));
	if (threads.count) {
		draw_section(sheet,
			     label_printf("Threads of %s", words_owner(scope, row->item).s).s,
			     NULL);
		grid_draw(sheet, &threads, threads.count);
	}
	rows_free(&threads);
}

static void show_task(struct sheet *sheet, const struct scope *scope, const struct table_row *row,
		      unsigned int lines)
{
	json_t *states = (json_t *)value_at(row->item, "end_states"), *count;
	struct label text = { "" };
	const char *state;

	json_object_foreach(states, state, count)
		if (value_amount(count, "") > 0)
			words_append(&text, value_named(state, count).s);
	begin(sheet, lines);
	section_field(sheet, "Slice ends", TONE_PLAIN, text.s);
	lines = (unsigned int)excess(lines, sheet->count) / 2;
	add_histogram(sheet, scope, "Wait for a CPU", value_at(row->item, "wait_ns"), lines);
	add_histogram(sheet, scope, "Slice", value_at(row->item, "slice_ns"), lines);
}

struct details details_of(const struct table *table)
{
	static const struct details all[] = {
		{ &table_commands, show_command_type, 65 },
		{ &table_slowest, show_command, 35 },
		{ &table_gpu_processes, show_tally, 60 },
		{ &table_gpu_contexts, show_tally, 60 },
		{ &table_queues, show_tally, 60 },
		{ &table_input, show_input, 90 },
		{ &table_stream_time, show_stream, 30 },
		{ &table_streams, show_stream, 30 },
		{ &table_hitches, show_hitch, 45 },
		{ &table_host_commands, show_command, 35 },
		{ &table_processes, show_process, 30 },
		{ &table_tasks, show_task, 60 },
		{ &table_top_transfers, show_command, 35 },
		{ &table_largest_transfers, show_command, 35 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i].table == table)
			return all[i];
	return (struct details){ table, NULL, 0 };
}
