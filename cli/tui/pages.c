#include "cli/tui/pages.h"

#include <string.h>

#include "analyzer/report/term/hitch.h"

#define MOST_ROWS 1024

void page_hitch(struct sheet *sheet, const struct scope *scope, const json_t *selected)
{
	bool is_stream = value_at(selected, "kind");
	const json_t *hitch = is_stream ? value_at(selected, "slowest") : selected;

	draw_section(sheet, is_stream ? "Slowest frame" : "Hitch",
		     json_is_object(hitch) ? words_hitch_title(scope, hitch).s :
		     is_stream		   ? "it has had none" :
					     "none is selected");
	if (json_is_object(hitch))
		section_hitch(sheet, scope, hitch);
}

static bool finding_matches(const json_t *finding, const char *filter)
{
	static const char *const paths[] = { "rule", "severity", "blame", "message", "task.name" };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (strcasestr(value_string(finding, paths[i], ""), filter))
			return true;
	return false;
}

void page_findings(struct sheet *sheet, const struct scope *scope, const char *filter)
{
	const json_t *finding;
	size_t i, shown = 0;

	json_array_foreach(value_at(scope->snapshot, "findings"), i, finding) {
		if (!finding_matches(finding, filter))
			continue;
		sheet_newline(sheet);
		section_finding(sheet, scope, finding);
		shown++;
	}
	if (!shown) {
		sheet_newline(sheet);
		sheet_wrap(sheet, TONE_PLAIN,
			   *filter ? "No finding matches the filter." :
				     "No findings since the start.");
	}
	draw_section(sheet, "Rules", NULL);
	section_checked(sheet, scope);
}

/* A field made of the named members of @object, up to a NULL. */
static void figures_field(struct sheet *sheet, const char *label, const json_t *object,
			  const char *const *keys)
{
	struct label text = { "" };

	for (; *keys; keys++)
		words_append(&text, value_named(*keys, value_at(object, *keys)).s);
	section_field(sheet, label, TONE_PLAIN, text.s);
}

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void add_counters(struct sheet *sheet, json_t *counters)
{
	const char *name, *label = "Anomalies";
	json_t *count;

	json_object_foreach(counters, name, count) {
		if (value_amount(count, "") == 0)
			continue;
		section_field(sheet, label, TONE_PLAIN, value_named(name, count).s);
		label = "";
	}
	if (*label)
		section_field(sheet, label, TONE_PLAIN, "none");
}

static void add_own_cost(struct sheet *sheet, const json_t *self)
{
	draw_section(sheet, "What vgpumon costs", NULL);
	section_field(sheet, "CPU", TONE_PLAIN,
		      label_printf("%s of one CPU, %s in all, woken %s",
				   value_label(self, "cpu_share").s, value_label(self, "cpu_ns").s,
				   value_label(self, "wakeup_rate").s)
			      .s);
	section_field(sheet, "Memory", TONE_PLAIN,
		      label_printf("%s now, %s at most, and %s of kernel buffers",
				   value_label(self, "rss_bytes").s,
				   value_label(self, "peak_rss_bytes").s,
				   value_label(self, "buffer_bytes").s)
			      .s);
	figures_field(sheet, "Reading", self,
		      KEYS("reader", "read_calls", "lag_ns", "lag_max_ns", "repairs"));
}

void page_health(struct sheet *sheet, const struct scope *scope)
{
	const json_t *health = value_at(scope->snapshot, "health");

	draw_section(sheet, "The trace", NULL);
	section_field(sheet, "Source", TONE_PLAIN, words_source(scope).s);
	section_field(sheet, "Probe", TONE_PLAIN, value_label(scope->snapshot, "source.probe").s);
	section_field(sheet, "Scheduler", TONE_PLAIN,
		      value_label(scope->snapshot, "source.sched").s);
	figures_field(sheet, "Read", health, KEYS("events", "pages"));
	section_notes(sheet, scope);
	if (!*words_losses(scope).s)
		section_field(sheet, "Losses", TONE_GREEN, "none");
	add_counters(sheet, (json_t *)value_at(health, "counters"));
	if (json_is_object(value_at(health, "self")))
		add_own_cost(sheet, value_at(health, "self"));
	section_table(sheet, scope, &table_buffers, MOST_ROWS);
	section_table(sheet, scope, &table_metatrace, MOST_ROWS);
}

void page_help(struct sheet *sheet)
{
	static const char *const keys[][2] = {
		{ "1-7, Tab", "go to a page; also Left and Right" },
		{ "Up, Down", "select a row or scroll; also j, k, PgUp, PgDn, Home and End" },
		{ "Enter, Esc", "show a hitch's or stream's path; go back. n, N: next, previous" },
		{ "t, T", "go to the page's next or previous table" },
		{ "s, S, r", "sort by the next or previous column; reverse the order" },
		{ "/, Esc", "show only the rows with some text in a name or id; show all" },
		{ "w", "switch between the rolling window and the total since the start" },
		{ "p, Space", "hold the picture still; collection goes on" },
		{ "d", "save a JSON snapshot, as SIGUSR1 does" },
		{ "?, q", "close this help; quit. Ctrl-L redraws and Ctrl-Z suspends" },
	};
	static const char *const terms[][2] = {
		{ "stream", "what is seen moving: a display's frames, or one program's" },
		{ "hitch", "a long gap in a moving stream; marked ^, or * when selected" },
		{ "still", "a gap that is no hitch; marked ~ if idle, or ? if unexplained" },
		{ "latency", "from queueing a command to its reply; it is not GPU time" },
		{ "fenced", "answered only when the host has finished the work" },
		{ "depth", "commands in flight: queued, and not yet answered" },
		{ "host", "the part of the latency before the reply reached the guest" },
		{ "guest", "the rest: the reply worker's wait for a CPU, and its work" },
		{ "graphs", "the worst of each step, on a linear scale up to the peak shown" },
		{ "heat map", "time across, latency upwards; denser means more commands" },
		{ "-", "unknown, which is not the same as 0" },
	};

	draw_section(sheet, "Keys", NULL);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		sheet_left(sheet, TONE_BOLD, keys[i][0], 12);
		sheet_wrap(sheet, TONE_PLAIN, keys[i][1]);
	}
	draw_section(sheet, "Terms", NULL);
	for (size_t i = 0; i < ARRAY_SIZE(terms); i++)
		section_field(sheet, terms[i][0], TONE_PLAIN, terms[i][1]);
}
