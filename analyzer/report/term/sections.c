#include "analyzer/report/term/sections.h"

#include <string.h>

#include "analyzer/report/model/hitch.h"
#include "analyzer/report/model/verdict.h"

#define NOTABLE_AGE_NS 100e6
#define NARROWEST_CPU 26
#define WIDEST_CPU 60

static unsigned int severity_tone(const char *severity)
{
	if (!strcasecmp(severity, "error"))
		return TONE_RED;
	if (!strcasecmp(severity, "warning"))
		return TONE_YELLOW;
	return strcasecmp(severity, "healthy") ? TONE_CYAN : TONE_GREEN;
}

void section_status(struct sheet *sheet, const struct scope *scope)
{
	const char *status = words_status(scope);

	sheet_put(sheet, severity_tone(status) | TONE_REVERSE | TONE_BOLD,
		  label_printf(" %s ", status).s);
	sheet_put(sheet, TONE_PLAIN, " ");
}

void section_source(struct sheet *sheet, const struct scope *scope)
{
	struct label side = words_verdict_side(scope);

	if (*side.s)
		sheet_put(sheet,
			  value_is(scope->view, "verdict.blame", "host") ? TONE_HOST : TONE_GUEST,
			  label_printf("[%s]  ", side.s).s);
	sheet_wrap(sheet, TONE_DIM, words_source(scope).s);
}

void section_field(struct sheet *sheet, const char *label, unsigned int tone, const char *text)
{
	if (!*text)
		return;
	sheet_left(sheet, TONE_DIM, label, SECTION_FIELD_INDENT);
	sheet_wrap(sheet, tone, text);
}

void section_input(struct sheet *sheet, const struct scope *scope)
{
	section_field(sheet, "Input",
		      value_amount(scope->view, "input.late") > 0 ? TONE_YELLOW : TONE_PLAIN,
		      words_input(scope).s);
}

void section_checked(struct sheet *sheet, const struct scope *scope)
{
	section_field(sheet, "Checked", TONE_PLAIN, words_list(scope->view, "verdict.checked").s);
	section_field(sheet, "Not checked", TONE_PLAIN,
		      words_list(scope->view, "verdict.unchecked").s);
	section_field(sheet, "Missing", TONE_PLAIN, words_list(scope->view, "verdict.missing").s);
	section_field(sheet, "Try", TONE_PLAIN, value_string(scope->view, "verdict.advice", ""));
}

static void finding_name(struct sheet *sheet, const json_t *finding)
{
	const char *severity = value_string(finding, "severity", "-");

	sheet_left(sheet, severity_tone(severity), severity, strlen("warning "));
	sheet_put(sheet, TONE_BOLD, value_string(finding, "rule", "-"));
	sheet_put(sheet, TONE_PLAIN, "  ");
}

void section_advice(struct sheet *sheet, const json_t *finding, unsigned int indent)
{
	sheet_left(sheet, TONE_GREEN, "  Try", indent);
	sheet_wrap(sheet, TONE_PLAIN, value_string(finding, "advice", "-"));
}

void section_finding(struct sheet *sheet, const struct scope *scope, const json_t *finding)
{
	const char *blame = value_string(finding, "blame", NULL);

	finding_name(sheet, finding);
	if (blame)
		sheet_put(sheet, strcmp(blame, "host") ? TONE_GUEST : TONE_HOST,
			  label_printf("%s side  ", blame).s);
	sheet_wrap(sheet, TONE_DIM, words_occurrence(scope, finding).s);
	section_field(sheet, "  What", TONE_PLAIN, value_string(finding, "message", ""));
	section_field(sheet, "  Detail", TONE_PLAIN, value_string(finding, "detail", ""));
	section_field(sheet, "  When", TONE_PLAIN, words_dates(scope, finding).s);
	section_field(sheet, "  Where", TONE_PLAIN, words_place(scope, finding).s);
	section_field(sheet, "  Evidence", TONE_PLAIN, words_evidence(scope, finding).s);
	section_advice(sheet, finding, SECTION_FIELD_INDENT);
}

void section_finding_brief(struct sheet *sheet, const struct scope *scope, const json_t *finding,
			   bool wrap)
{
	const char *message = value_string(finding, "message", "-");

	finding_name(sheet, finding);
	if (finding == verdict_finding(scope)) {
		sheet_wrap(sheet, TONE_DIM,
			   label_printf("as above, %s", words_occurrence(scope, finding).s).s);
		return;
	}
	if (scope->window && !value_flag(finding, "ongoing"))
		sheet_put(sheet, TONE_DIM, "Earlier: ");
	if (wrap) {
		sheet_wrap(sheet, TONE_PLAIN, message);
	} else {
		sheet_put(sheet, TONE_PLAIN, message);
		sheet_newline(sheet);
	}
}

void section_oldest(struct sheet *sheet, const struct scope *scope, const json_t *queue)
{
	const json_t *oldest = value_at(queue, "oldest");

	if (value_amount(oldest, "age_ns") < NOTABLE_AGE_NS)
		return;
	sheet_put(sheet, TONE_YELLOW,
		  label_printf("Unanswered for %s: %s of %s, on %s",
			       value_label(oldest, "age_ns").s, value_string(oldest, "type", "-"),
			       words_owner(scope, value_at(oldest, "owner")).s,
			       words_queue_brief(scope, queue).s)
			  .s);
	sheet_newline(sheet);
}

void section_unanswered(struct sheet *sheet, const struct scope *scope)
{
	const json_t *queues = value_at(scope->view, "queues"), *queue;
	size_t i;

	value_foreach_drawn(queues, i, queue)
		section_oldest(sheet, scope, queue);
}

void section_split(struct sheet *sheet, const struct scope *scope, const json_t *queue)
{
	sheet_left(sheet, TONE_PLAIN, words_queue(scope, queue).s, SECTION_SPLIT_INDENT);
	draw_split(sheet, queue, 80 - SECTION_SPLIT_INDENT - DRAW_SPLIT_WORDS);
	sheet_newline(sheet);
}

static void cpu_meter(struct sheet *sheet, const json_t *cpu, unsigned int width)
{
	double busy = value_number(cpu, "busy_share"), steal = value_number(cpu, "steal_share");
	struct label name = label_printf("CPU %-2s ", value_label(cpu, "cpu").s);
	struct label share = label_printf(" %4s", value_format(busy, UNIT_SHARE).s);
	struct label stolen = { "" };

	if (steal >= 0.01)
		stolen = label_printf(" %s stolen", value_format(steal, UNIT_SHARE).s);
	sheet_put(sheet, TONE_DIM, name.s);
	draw_meter(
		sheet, busy >= 0.9 ? TONE_YELLOW : TONE_GREEN, busy,
		(unsigned int)excess(width, strlen(name.s) + strlen(share.s) + strlen(stolen.s)));
	sheet_put(sheet, TONE_PLAIN, share.s);
	sheet_put(sheet, TONE_HOST, stolen.s);
}

/* One cell for each CPU, when there are too many for meters. */
static void cpu_levels(struct sheet *sheet, const json_t *cpus)
{
	const json_t *cpu;
	size_t i;

	sheet_put(sheet, TONE_DIM, label_printf("%zu CPUs ", json_array_size(cpus)).s);
	json_array_foreach(cpus, i, cpu) {
		if (!sheet_room(sheet))
			sheet_newline(sheet);
		draw_level(sheet, TONE_GREEN, fmax(value_amount(cpu, "busy_share"), 0.01), 0, 1);
	}
	sheet_newline(sheet);
}

void section_cpus(struct sheet *sheet, const struct scope *scope, unsigned int most_lines)
{
	const json_t *cpus = value_at(scope->view, "sched.cpus"), *cpu;
	size_t i, count = json_array_size(cpus);
	unsigned int across = (unsigned int)MAX(MIN(sheet->columns / NARROWEST_CPU, count), 1);
	unsigned int pitch = MIN((sheet->columns + 2) / across, WIDEST_CPU);

	if (count > (size_t)across * most_lines) {
		cpu_levels(sheet, cpus);
		return;
	}
	json_array_foreach(cpus, i, cpu) {
		sheet_pad(sheet, TONE_PLAIN, (unsigned int)(i % across) * pitch);
		cpu_meter(sheet, cpu, pitch - 2);
		if (i % across == across - 1 || i == count - 1)
			sheet_newline(sheet);
	}
}

void section_switches(struct sheet *sheet, const struct scope *scope, unsigned int most_lines)
{
	if (!value_length(scope->view, "sched.cpus"))
		return;
	draw_section(sheet, "CPUs",
		     label_printf("%s switches, %s", value_label(scope->view, "sched.switches").s,
				  value_label(scope->view, "sched.switch_rate").s)
			     .s);
	section_cpus(sheet, scope, most_lines);
}

void section_table(struct sheet *sheet, const struct scope *scope, const struct table *table,
		   size_t limit)
{
	struct rows rows = rows_gather(scope, table);

	if (rows.count && limit) {
		draw_section(sheet, table->title, rows_shown(&rows, limit).s);
		grid_draw(sheet, &rows, limit);
		if (table->note)
			sheet_wrap(sheet, TONE_DIM, table->note);
	}
	rows_free(&rows);
}

void section_notes(struct sheet *sheet, const struct scope *scope)
{
	const json_t *notes = value_at(scope->snapshot, "source.notes"), *note;
	size_t i;

	value_foreach_drawn(notes, i, note)
		section_field(sheet, "Note", TONE_PLAIN, value_string(note, "", ""));
	section_field(sheet, "Losses", TONE_YELLOW, words_losses(scope).s);
}
