#include "analyzer/report/html/html.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/report/html/charts.h"
#include "analyzer/report/html/markup.h"
#include "analyzer/report/model/plot.h"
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

static const char *const fencings[] = { "unfenced", "fenced" };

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
		markup_element(out, "p", "field when", words_dates(scope, finding).s);
		markup_element(out, "p", "field where", words_place(scope, finding).s);
		markup_element(out, "p", "field evidence", words_evidence(scope, finding).s);
		markup_element(out, "p", "field try", value_string(finding, "advice", ""));
		fputs("</article>\n", out);
	}
}

static void write_latency(FILE *out, const struct scope *scope)
{
	const json_t *history = value_at(scope->snapshot, "history.whole");
	const json_t *queues = value_at(scope->view, "queues"), *queue;
	size_t i;

	value_foreach_drawn(queues, i, queue) {
		for (size_t f = 0; f < ARRAY_SIZE(fencings); f++) {
			struct label title =
				label_printf("%s, %s", words_queue(scope, queue).s, fencings[f]);
			const json_t *dist = value_at(queue, label_printf("%s_ns", fencings[f]).s);

			/* A lone sample has no shape, and the tables have its value. */
			if (value_amount(dist, "count") < 2)
				continue;
			chart_durations(out, scope, title.s, "latency",
					value_at(history_queue(history, queue), fencings[f]));
			chart_histogram(out, scope, title.s, "latency", "commands", dist);
		}
	}
}

static void write_blame(FILE *out, const struct scope *scope)
{
	chart_blame(out, scope);
	markup_table(out, scope, &table_blame);
}

static void write_frames(FILE *out, const struct scope *scope)
{
	const json_t *history = value_at(scope->snapshot, "history.whole");
	const json_t *scanouts = value_at(scope->view, "scanouts"), *scanout;
	size_t i;

	value_foreach_drawn(scanouts, i, scanout) {
		struct label title = words_scanout(scope, scanout);

		chart_durations(out, scope, title.s, "frame time",
				value_at(history_scanout(history, scanout), "frames"));
		chart_histogram(out, scope, title.s, "frame time", "frames",
				value_at(scanout, "frame_ns"));
	}
	markup_table(out, scope, &table_frames);
}

static void write_queues(FILE *out, const struct scope *scope)
{
	const json_t *history = value_at(scope->snapshot, "history.whole");
	const json_t *queues = value_at(scope->view, "queues"), *queue;
	size_t i;

	value_foreach_drawn(queues, i, queue) {
		const json_t *past = history_queue(history, queue);
		struct label title = words_queue(scope, queue);

		chart_counts(out, scope, label_printf("%s, load", title.s).s, "commands queued",
			     value_at(past, "queued"));
		chart_counts(out, scope, label_printf("%s, depth", title.s).s, "most in flight",
			     value_at(past, "depth_max"));
	}
}

static void write_list(FILE *out, const char *name, const json_t *items, const char *separator)
{
	const json_t *item;
	size_t i;

	if (!json_array_size(items))
		return;
	fprintf(out, "<dt>%s</dt><dd>", name);
	json_array_foreach(items, i, item) {
		fputs(i ? separator : "", out);
		markup_text(out, value_string(item, "", "-"));
	}
	fputs("</dd>\n", out);
}

static void write_term(FILE *out, const char *name, const char *text)
{
	markup_element(out, "dt", NULL, *text ? name : "");
	markup_element(out, "dd", NULL, text);
}

static void write_about(FILE *out, const struct scope *scope)
{
	fputs("<dl>", out);
	write_list(out, "Checked", value_at(scope->view, "verdict.checked"), ", ");
	write_list(out, "Not checked", value_at(scope->view, "verdict.unchecked"), ", ");
	write_list(out, "Notes", value_at(scope->snapshot, "source.notes"), "<br>");
	write_term(out, "Events", value_label(scope->snapshot, "health.events", UNIT_COUNT).s);
	write_term(out, "Losses", words_losses(scope).s);
	write_term(out, "Written by", value_string(scope->snapshot, "generator", ""));
	fputs("</dl>\n", out);
}

static const struct section {
	const char *id, *title;
	write_fn *write;
	const struct table *tables[5];
} sections[] = {
	{ "findings", "Findings", write_findings, { NULL } },
	{ "latency", "Latency", write_latency, { NULL } },
	{ "blame", "Host or guest", write_blame, { NULL } },
	{ "frames", "Frames", write_frames, { NULL } },
	{ "queues", "Queues", write_queues, { &table_queues, &table_replies } },
	{ "commands",
	  "Commands",
	  NULL,
	  { &table_commands, &table_slowest, &table_gpu_processes, &table_gpu_contexts } },
	{ "transfers",
	  "Transfers",
	  NULL,
	  { &table_top_transfers, &table_transfers, &table_transfer_processes } },
	{ "objects",
	  "Objects",
	  NULL,
	  { &table_object_processes, &table_contexts, &table_resources, &table_creations } },
	{ "scheduler", "Scheduler", NULL, { &table_cpus, &table_processes, &table_tasks } },
	{ "about", "About", write_about, { &table_buffers, &table_metatrace } },
};

/* The caller frees the result, which is empty if the section has nothing to show. */
static char *section_body(const struct section *section, const struct scope *scope)
{
	char *body = NULL;
	size_t size;
	FILE *out = memory_check(open_memstream(&body, &size));

	if (section->write)
		section->write(out, scope);
	for (const struct table *const *table = section->tables; *table; table++)
		markup_table(out, scope, *table);
	fclose(out);
	return memory_check(body);
}

static void write_sections(FILE *out, const struct scope *scope)
{
	char *bodies[ARRAY_SIZE(sections)];

	fputs("<nav>", out);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		bodies[i] = section_body(&sections[i], scope);
		if (*bodies[i])
			fprintf(out, "<a href=\"#section-%s\">%s</a>\n", sections[i].id,
				sections[i].title);
	}
	fputs("</nav>\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (*bodies[i])
			fprintf(out, "<section id=\"section-%s\">\n<h2>%s</h2>\n%s</section>\n",
				sections[i].id, sections[i].title, bodies[i]);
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
