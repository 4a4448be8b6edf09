#include "analyzer/report/html/html.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/report/html/charts.h"
#include "analyzer/report/html/frames.h"
#include "analyzer/report/html/markup.h"
#include "analyzer/report/html/paths.h"
#include "analyzer/report/model/outline.h"
#include "analyzer/report/model/verdict.h"
#include "shared/memory.h"

/* The Makefile names the same files, so that a change to one rebuilds this. */
#define EMBED(name, file)                                               \
	__asm__(".pushsection .rodata\n.global " #name "\n" #name ":\n" \
		".incbin \"analyzer/report/html/" file "\"\n.byte 0\n.popsection")

extern const char html_template[], html_style[], html_script[];
EMBED(html_template, "report.html");
EMBED(html_style, "report.css");
EMBED(html_script, "report.js");

typedef void write_fn(FILE *out, const struct scope *scope);

static void write_findings(FILE *out, const struct scope *scope)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(value_at(scope->snapshot, "findings"), i, finding) {
		const char *severity = value_string(finding, "severity", "-");
		const char *blame = value_string(finding, "blame", NULL);

		fputs("<article class=\"finding\" data-status=\"", out);
		markup_text(out, severity);
		fputs("\"><header>", out);
		markup_element(out, "span", "badge", severity);
		markup_element(out, "b", NULL, value_string(finding, "rule", "-"));
		markup_element(out, "span", "side", blame ? label_printf("%s side", blame).s : "");
		markup_element(out, "span", "note", words_occurrence(scope, finding).s);
		fputs("</header>", out);
		markup_element(out, "p", "message", value_string(finding, "message", ""));
		markup_element(out, "p", "field detail", value_string(finding, "detail", ""));
		markup_element(out, "p", "field when", words_dates(scope, finding).s);
		markup_element(out, "p", "field where", words_place(scope, finding).s);
		markup_element(out, "p", "field evidence", words_evidence(scope, finding).s);
		markup_element(out, "p", "field try", value_string(finding, "advice", ""));
		fputs("</article>\n", out);
	}
}

static void write_latency(FILE *out, const struct scope *scope)
{
	const json_t *queues = value_at(scope->view, "queues"), *queue;
	size_t i;

	value_foreach_drawn(queues, i, queue) {
		for (size_t f = 0; f < ARRAY_SIZE(fencings); f++) {
			const json_t *dist = value_at(queue, fencings[f].latency);

			/* One sample makes no chart, and the tables show its value. */
			if (value_amount(dist, "count") < 2)
				continue;
			chart_latency(out, scope, queue, f);
			chart_histogram(out, scope, words_fencing(queue, f).s, "latency",
					"commands", dist);
		}
	}
}

static void write_frame_times(FILE *out, const struct scope *scope)
{
	const json_t *streams = value_at(scope->view, "streams"), *stream;
	size_t i;

	value_foreach_drawn(streams, i, stream)
		if (value_amount(stream, "frame_ns.count") > 1)
			chart_histogram(out, scope, words_stream(scope, stream).s, "frame time",
					"frames", value_at(stream, "frame_ns"));
}

static void write_lags(FILE *out, const struct scope *scope)
{
	chart_histogram(out, scope, "Input lag", "lag", "presses",
			value_at(scope->view, "input.lag_ns"));
}

static void write_queues(FILE *out, const struct scope *scope)
{
	const json_t *queues = value_at(scope->view, "queues"), *queue;
	size_t i;

	value_foreach_drawn(queues, i, queue) {
		chart_counts(out, scope, queue, "queued", "commands queued");
		chart_counts(out, scope, queue, "depth_max", "most in flight");
	}
}

static void write_blame(FILE *out, const struct scope *scope)
{
	static const struct split_part parts[] = {
		{ SPLIT_HOST, "host", "host" },
		{ SPLIT_WORKER, "worker", "guest: reply worker waiting for a CPU" },
		{ SPLIT_HANDLING, "handling", "guest: reply handling" },
	};
	const json_t *queues = value_at(scope->view, "queues"), *queue;
	size_t i;

	markup_element(out, "p", "caveat", words_blame_caveat(scope).s);
	value_foreach_drawn(queues, i, queue)
		chart_split(out, words_queue(scope, queue).s, queue, parts, ARRAY_SIZE(parts));
}

static void write_host(FILE *out, const struct scope *scope)
{
	chart_split(out, "Control commands", value_at(scope->snapshot, "host_trace.time"),
		    host_parts, HOST_PARTS);
}

static void write_about(FILE *out, const struct scope *scope)
{
	const json_t *notes = value_at(scope->snapshot, "source.notes"), *note;
	size_t i;

	fputs("<dl>", out);
	markup_term(out, "Checked", words_list(scope->view, "verdict.checked").s);
	markup_term(out, "Not checked", words_list(scope->view, "verdict.unchecked").s);
	markup_term(out, "Missing", words_list(scope->view, "verdict.missing").s);
	markup_term(out, "Try", value_string(scope->view, "verdict.advice", ""));
	value_foreach_drawn(notes, i, note)
		markup_term(out, "Note", value_string(note, "", ""));
	markup_term(out, "Events", value_label(scope->snapshot, "health.events").s);
	markup_term(out, "Losses", words_losses(scope).s);
	markup_term(out, "Written by", value_string(scope->snapshot, "generator", ""));
	fputs("</dl>\n", out);
}

/* What each section has above its tables. */
static write_fn *const section_writers[SECTION_COUNT] = {
	[SECTION_FINDINGS] = write_findings, [SECTION_FRAMES] = frames_write_charts,
	[SECTION_HITCHES] = paths_write,     [SECTION_FRAME_TIMES] = write_frame_times,
	[SECTION_INPUT] = write_lags,	     [SECTION_HOST] = write_host,
	[SECTION_QUEUES] = write_queues,     [SECTION_BLAME] = write_blame,
	[SECTION_LATENCY] = write_latency,   [SECTION_ABOUT] = write_about,
};

/* The caller frees the result, which is empty if the section has nothing to show. */
static char *section_body(enum section_id id, const struct scope *scope)
{
	char *body = NULL;
	size_t size;
	FILE *out = memory_check(open_memstream(&body, &size));

	if (section_writers[id])
		section_writers[id](out, scope);
	for (const struct table *const *table = report_sections[id].tables; *table; table++)
		markup_table(out, scope, *table);
	fclose(out);
	return memory_check(body);
}

static void write_sections(FILE *out, const struct scope *scope)
{
	char *bodies[SECTION_COUNT];

	fputs("<nav>", out);
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		bodies[i] = section_body(i, scope);
		if (*bodies[i])
			fprintf(out, "<a href=\"#section-%s\">%s</a>\n", report_sections[i].id,
				report_sections[i].title);
	}
	fputs("</nav>\n", out);
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		if (*bodies[i])
			fprintf(out, "<section id=\"section-%s\">\n<h2>%s</h2>\n%s</section>\n",
				report_sections[i].id, report_sections[i].title, bodies[i]);
		free(bodies[i]);
	}
}

static void fill_slot(FILE *out, const struct scope *scope, const char *slot)
{
	if (!strcmp(slot, "style"))
		fputs(html_style, out);
	else if (!strcmp(slot, "script"))
		fputs(html_script, out);
	else if (!strcmp(slot, "source"))
		markup_text(out, words_source(scope).s);
	else if (!strcmp(slot, "status"))
		markup_text(out, words_status(scope));
	else if (!strcmp(slot, "verdict"))
		markup_text(out, words_verdict(scope));
	else if (!strcmp(slot, "side"))
		markup_element(out, "span", "side", words_verdict_side(scope).s);
	else if (!strcmp(slot, "advice"))
		markup_element(out, "p", "field try", words_verdict_advice(scope));
	else if (!strcmp(slot, "sections"))
		write_sections(out, scope);
}

void report_html(FILE *out, const json_t *snapshot)
{
	struct scope scope = scope_of(snapshot, false);
	const char *rest = html_template, *open;

	while ((open = strstr(rest, "{{"))) {
		const char *slot = open + 2;
		int length = (int)strcspn(slot, "}");

		fwrite(rest, 1, (size_t)(open - rest), out);
		fill_slot(out, &scope, label_printf("%.*s", length, slot).s);
		rest = slot + length + 2;
	}
	fputs(rest, out);
}
