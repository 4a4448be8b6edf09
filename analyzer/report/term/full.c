/* The text report with every figure. */
#include "analyzer/report/model/outline.h"
#include "analyzer/report/model/verdict.h"
#include "analyzer/report/term/forms.h"
#include "analyzer/report/term/hitch.h"
#include "analyzer/report/term/sections.h"

#define HISTOGRAM_ROWS 12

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
		if (!shown++)
			draw_section(sheet, "Host or guest", "where the latency went");
		section_split(sheet, scope, queue);
		sheet_pad(sheet, TONE_PLAIN, SECTION_SPLIT_INDENT);
		sheet_wrap(sheet, TONE_DIM, words_split(scope, queue).s);
	}
	if (shown && *words_blame_caveat(scope).s)
		sheet_wrap(sheet, TONE_PLAIN, words_blame_caveat(scope).s);
}

static void add_histogram(struct sheet *sheet, const struct scope *scope, const char *title,
			  const char *remark, const json_t *dist)
{
	/* One sample makes no histogram, and the tables show its value. */
	if (value_amount(dist, "count") < 2)
		return;
	draw_section(sheet, title, remark);
	sheet_wrap(sheet, TONE_PLAIN, words_percentiles(scope, dist).s);
	draw_histogram_rows(sheet, dist, HISTOGRAM_ROWS);
}

static void add_latencies(struct sheet *sheet, const struct scope *scope)
{
	const json_t *queues = value_at(scope->view, "queues"), *queue;
	size_t i;

	value_foreach_drawn(queues, i, queue)
		for (size_t f = 0; f < ARRAY_SIZE(fencings); f++)
			add_histogram(sheet, scope, "Latency", words_fencing(queue, f).s,
				      value_at(queue, fencings[f].latency));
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
	json_array_foreach(value_at(scope->view, "streams"), i, item)
		if (value_amount(item, "slowest.duration_ns") >
		    value_amount(slowest, "duration_ns"))
			slowest = value_at(item, "slowest");
	if (slowest && !json_array_size(hitches))
		add_hitch(sheet, scope, "Slowest frame", slowest);
}

static void add_frame_times(struct sheet *sheet, const struct scope *scope)
{
	const json_t *streams = value_at(scope->view, "streams"), *stream;
	size_t i;

	value_foreach_drawn(streams, i, stream)
		add_histogram(sheet, scope, "Frame time", words_stream(scope, stream).s,
			      value_at(stream, "frame_ns"));
}

static void add_lags(struct sheet *sheet, const struct scope *scope)
{
	add_histogram(sheet, scope, "Input lag", NULL, value_at(scope->view, "input.lag_ns"));
}

static void add_cpus(struct sheet *sheet, const struct scope *scope)
{
	section_switches(sheet, scope, ROWS_LONG);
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
	[SECTION_FRAMES] = add_streams,	 [SECTION_QUEUES] = section_unanswered,
	[SECTION_BLAME] = add_splits,	 [SECTION_LATENCY] = add_latencies,
	[SECTION_SCHEDULER] = add_cpus,	 [SECTION_ABOUT] = add_about,
	[SECTION_INPUT] = add_lags,
};

void full_draw(struct sheet *sheet, const struct scope *scope)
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
