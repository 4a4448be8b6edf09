#include "analyzer/report/term/text.h"

#include <limits.h>

#include "analyzer/report/model/outline.h"
#include "analyzer/report/model/verdict.h"
#include "analyzer/report/term/brief.h"
#include "analyzer/report/term/hitch.h"
#include "analyzer/report/term/sections.h"

#define HISTOGRAM_ROWS 12
#define PERIODIC_LIST 3
#define BRIEF_LINES 23 /* and the shell's prompt makes 24 */
#define WIDEST_REPORT 132

struct sheet report_sheet(const struct text_style *style)
{
	return sheet_make(MIN(MAX(style->columns, 80), WIDEST_REPORT),
			  style->unicode ? CHARSET_UNICODE : CHARSET_ASCII);
}

static const json_t *latency_of(const json_t *queue, const char *fencing)
{
	return value_at(queue, label_printf("%s_ns", fencing).s);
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
		sheet_put(&line, TONE_PLAIN,
			  label_printf("%s%s", words_status(scope), words_status_joint(scope)).s);
	sheet_wrap(&line, TONE_BOLD, words_verdict(scope));
	sheet_print(&line, out, style->color);
	for (size_t i = 0; i < line.count; i++)
		lines += (line.lines[i].width + columns - 1) / columns;
	sheet_free(&line);
	return lines;
}

static void add_findings(struct sheet *sheet, const struct scope *scope)
{
	const json_t *findings = value_at(scope->snapshot, "findings"), *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		if (i)
			sheet_newline(sheet);
		else
			draw_section(sheet, "Findings", NULL);
		section_finding(sheet, scope, finding);
	}
}

static void add_splits(struct sheet *sheet, const struct scope *scope)
{
	const json_t *queues = value_at(scope->view, "queues"), *queue;
	size_t i, shown = 0;

	value_foreach_drawn(queues, i, queue) {
		if (isnan(value_number(queue, SPLIT_HOST_SHARE)))
			continue;
		if (!shown++ && !scope->window)
			draw_section(sheet, "Host or guest", "where the latency went");
		sheet_left(sheet, TONE_PLAIN, words_queue(scope, queue).s, 17);
		draw_split(sheet, queue, 80 - 17 - DRAW_SPLIT_WORDS);
		sheet_newline(sheet);
		if (scope->window)
			continue;
		sheet_pad(sheet, TONE_PLAIN, 17);
		sheet_wrap(sheet, TONE_DIM, words_split(scope, queue).s);
	}
	if (shown && !scope->window && *words_blame_caveat(scope).s)
		sheet_wrap(sheet, TONE_PLAIN, words_blame_caveat(scope).s);
}

static void add_unanswered(struct sheet *sheet, const struct scope *scope)
{
	const json_t *queues = value_at(scope->view, "queues"), *queue;
	size_t i;

	value_foreach_drawn(queues, i, queue)
		section_oldest(sheet, scope, queue);
}

static void add_histogram(struct sheet *sheet, const struct scope *scope, const char *title,
			  const char *remark, const json_t *dist)
{
	/* One sample makes no histogram, and the tables show its value. */
	if (value_amount(dist, "count") < 2)
		return;
	draw_section(sheet, title, remark);
	sheet_wrap(sheet, TONE_PLAIN, words_percentiles(scope, dist).s);
	if (scope->window)
		draw_histogram(sheet, dist, 3);
	else
		draw_histogram_rows(sheet, dist, HISTOGRAM_ROWS);
}

static void add_latency(struct sheet *sheet, const struct scope *scope, const json_t *queue,
			const char *fencing)
{
	add_histogram(sheet, scope, "Latency",
		      label_printf("%s, %s", words_queue(scope, queue).s, fencing).s,
		      latency_of(queue, fencing));
}

static void add_latencies(struct sheet *sheet, const struct scope *scope)
{
	const json_t *queues = value_at(scope->view, "queues"), *queue;
	size_t i;

	value_foreach_drawn(queues, i, queue)
		for (size_t f = 0; f < ARRAY_SIZE(fencings); f++)
			add_latency(sheet, scope, queue, fencings[f]);
}

/* Only the distribution with the largest sum. */
static void add_main_latency(struct sheet *sheet, const struct scope *scope)
{
	const json_t *queues = value_at(scope->view, "queues"), *queue, *chosen = NULL;
	const char *fencing = fencings[0];
	size_t i;

	value_foreach_drawn(queues, i, queue) {
		for (size_t f = 0; f < ARRAY_SIZE(fencings); f++) {
			if (value_amount(latency_of(queue, fencings[f]), "sum") <=
			    value_amount(latency_of(chosen, fencing), "sum"))
				continue;
			chosen = queue;
			fencing = fencings[f];
		}
	}
	add_latency(sheet, scope, chosen, fencing);
}

static void add_streams(struct sheet *sheet, const struct scope *scope)
{
	section_table(sheet, scope, &table_streams, ROWS_LONG);
}

static void add_hitch(struct sheet *sheet, const struct scope *scope, const char *title,
		      const json_t *hitch)
{
	draw_section(sheet, title, words_hitch_title(scope, hitch).s);
	section_hitch(sheet, scope, hitch);
}

/* The worst hitch of each cause, or if there is no hitch, the slowest frame. */
static void add_hitches(struct sheet *sheet, const struct scope *scope)
{
	const json_t *hitches = value_at(scope->snapshot, "hitches.worst"), *item, *slowest = NULL;
	bool shown[ACTIVITY_COUNT] = { false };
	size_t i;

	json_array_foreach(hitches, i, item) {
		if (!shown[activity_of(item)])
			add_hitch(sheet, scope, i ? "Worst hitch of another cause" : "Worst hitch",
				  item);
		shown[activity_of(item)] = true;
	}
	json_array_foreach(scope_streams(scope), i, item)
		if (value_amount(item, "slowest.duration_ns") >
		    value_amount(slowest, "duration_ns"))
			slowest = value_at(item, "slowest");
	if (slowest && !json_array_size(hitches))
		add_hitch(sheet, scope, "Slowest frame", slowest);
}

static void add_frame_times(struct sheet *sheet, const struct scope *scope)
{
	const json_t *streams = scope_streams(scope), *stream;
	size_t i;

	value_foreach_drawn(streams, i, stream)
		add_histogram(sheet, scope, "Frame time", words_stream(scope, stream).s,
			      value_at(stream, "frame_ns"));
}

static void add_cpus(struct sheet *sheet, const struct scope *scope)
{
	if (!value_length(scope->view, "sched.cpus"))
		return;
	draw_section(sheet, "CPUs",
		     label_printf("%s switches, %s", value_label(scope->view, "sched.switches").s,
				  value_label(scope->view, "sched.switch_rate").s)
			     .s);
	section_cpus(sheet, scope, scope->window ? 2 : ROWS_LONG);
}

static void add_about(struct sheet *sheet, const struct scope *scope)
{
	const json_t *self = value_at(scope->snapshot, "health.self");

	draw_section(sheet, "About this report", NULL);
	section_checked(sheet, scope);
	section_notes(sheet, scope);
	section_field(sheet, "Events", TONE_PLAIN,
		      label_printf("%s read, %s lost",
				   value_label(scope->snapshot, "health.events").s,
				   value_label(scope->snapshot, "health.lost_events").s)
			      .s);
	if (json_is_object(self))
		section_field(sheet, "Own cost", TONE_PLAIN,
			      label_printf("%s of one CPU, %s of memory, reading with %s",
					   value_label(self, "cpu_share").s,
					   value_label(self, "peak_rss_bytes").s,
					   value_string(self, "reader", "-"))
				      .s);
}

/* What each section has below its tables. */
static void (*const section_writers[SECTION_COUNT])(struct sheet *, const struct scope *) = {
	[SECTION_HITCHES] = add_hitches, [SECTION_FRAME_TIMES] = add_frame_times,
	[SECTION_FRAMES] = add_streams,	 [SECTION_QUEUES] = add_unanswered,
	[SECTION_BLAME] = add_splits,	 [SECTION_LATENCY] = add_latencies,
	[SECTION_SCHEDULER] = add_cpus,	 [SECTION_ABOUT] = add_about,
};

static void add_whole(struct sheet *sheet, const struct scope *scope)
{
	/* Text has no charts to open on, so the findings come first. */
	add_findings(sheet, scope);
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		for (const struct table *const *table = report_sections[i].tables; *table; table++)
			section_table(sheet, scope, *table, (*table)->text_rows);
		if (section_writers[i])
			section_writers[i](sheet, scope);
	}
}

static void add_left_out(struct sheet *sheet, size_t count, const char *what)
{
	if (count > PERIODIC_LIST)
		sheet_wrap(sheet, TONE_DIM,
			   label_printf("%d of %zu %s are shown", PERIODIC_LIST, count, what).s);
}

static void add_periodic_lines(struct sheet *sheet, const struct scope *scope)
{
	const json_t *streams = scope_streams(scope), *item;
	const json_t *processes = value_at(scope->view, "sched.processes");
	struct label busiest = { "" };
	size_t i;

	for (i = 0; i < PERIODIC_LIST && (item = json_array_get(streams, i)); i++)
		section_field(sheet, "Frames", TONE_PLAIN,
			      label_printf("%s, %s late, worst %s: %s", value_label(item, "rate").s,
					   value_label(item, "late").s,
					   value_text(stream_worst_frame(scope, item), UNIT_NS).s,
					   words_stream(scope, item).s)
				      .s);
	add_left_out(sheet, json_array_size(streams), "streams");
	for (i = 0; i < PERIODIC_LIST && (item = json_array_get(processes, i)); i++)
		words_append(&busiest, label_printf("%s %s", value_string(item, "name", "-"),
						    value_label(item, "cpu_share").s)
					       .s);
	section_field(sheet, "Busiest", TONE_PLAIN, busiest.s);
	section_field(sheet, "Losses", TONE_YELLOW, words_losses(scope).s);
}

static void add_periodic(struct sheet *sheet, const struct scope *scope)
{
	const json_t *findings = value_at(scope->snapshot, "findings"), *finding;
	double start_ns = value_amount(scope->view, "start_ns");
	size_t i, shown = 0;

	json_array_foreach(findings, i, finding)
		if ((value_flag(finding, "active") ||
		     value_amount(finding, "last_ns") >= start_ns) &&
		    shown++ < PERIODIC_LIST)
			section_finding_brief(sheet, scope, finding, true);
	add_left_out(sheet, shown, "findings");
	section_table(sheet, scope, &table_queues, ROWS_LONG);
	add_unanswered(sheet, scope);
	add_splits(sheet, scope);
	add_main_latency(sheet, scope);
	add_cpus(sheet, scope);
	add_periodic_lines(sheet, scope);
	sheet_newline(sheet);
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
		(style->periodic ? add_periodic : add_whole)(&sheet, &scope);
	}
	sheet_print(&sheet, out, style->color);
	sheet_free(&sheet);
}
