/* The text report of the rolling window, which a live run prints at each interval. */
#include "analyzer/report/model/hitch.h"
#include "analyzer/report/term/forms.h"
#include "analyzer/report/term/sections.h"

#define PERIODIC_LIST 3

/* Each queue's split, and only the distribution with the largest sum. */
static void add_latency(struct sheet *sheet, const struct scope *scope)
{
	const json_t *queues = value_at(scope->view, "queues"), *queue, *largest = NULL;
	struct label title;
	size_t i;

	value_foreach_drawn(queues, i, queue) {
		if (!isnan(value_number(queue, SPLIT_HOST_SHARE)))
			section_split(sheet, scope, queue);
		for (size_t f = 0; f < ARRAY_SIZE(fencings); f++) {
			const json_t *dist = value_at(queue, fencings[f].latency);

			if (value_amount(dist, "sum") > value_amount(largest, "sum")) {
				largest = dist;
				title = words_fencing(queue, f);
			}
		}
	}
	if (!largest || value_amount(largest, "count") < 2)
		return;
	draw_section(sheet, "Latency", title.s);
	sheet_wrap(sheet, TONE_PLAIN, words_percentiles(scope, largest).s);
	draw_histogram(sheet, largest, 3);
}

static void add_left_out(struct sheet *sheet, size_t count, const char *what)
{
	if (count > PERIODIC_LIST)
		sheet_wrap(sheet, TONE_DIM,
			   label_printf("%d of %zu %s are shown", PERIODIC_LIST, count, what).s);
}

static void add_lines(struct sheet *sheet, const struct scope *scope)
{
	const json_t *streams = value_at(scope->view, "streams"), *item;
	const json_t *processes = value_at(scope->view, "sched.processes");
	struct label busiest = { "" };
	size_t i;

	for (i = 0; i < PERIODIC_LIST && (item = json_array_get(streams, i)); i++) {
		section_field(sheet, "Frames", TONE_PLAIN,
			      label_printf("%s, %s late, worst %s: %s", value_label(item, "rate").s,
					   value_label(item, "late").s,
					   value_text(stream_worst_frame(scope, item), UNIT_NS).s,
					   words_stream(scope, item).s)
				      .s);
		section_field(sheet, "", TONE_DIM, words_stream_still(scope, item).s);
	}
	add_left_out(sheet, json_array_size(streams), "streams");
	for (i = 0; i < PERIODIC_LIST && (item = json_array_get(processes, i)); i++)
		words_append(&busiest, label_printf("%s %s", value_string(item, "name", "-"),
						    value_label(item, "cpu_share").s)
					       .s);
	section_field(sheet, "Busiest", TONE_PLAIN, busiest.s);
	section_field(sheet, "Losses", TONE_YELLOW, words_losses(scope).s);
}

void periodic_draw(struct sheet *sheet, const struct scope *scope)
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
	section_unanswered(sheet, scope);
	add_latency(sheet, scope);
	section_switches(sheet, scope, 2);
	add_lines(sheet, scope);
	sheet_newline(sheet);
}
