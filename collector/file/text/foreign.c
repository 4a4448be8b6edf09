#include "collector/file/text/foreign.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "collector/events/schema.h"
#include "shared/memory.h"
#include "shared/virtio_gpu.h"

#define MARK_MAX 80
#define HOW_TO_RECORD \
	"run 'vgpumon --live --record trace.dat' as root in the guest while the trouble happens"

static bool contains(struct slice text, const char *word)
{
	return text_take_through(&text, word);
}

/* The driver logs each error reply in virtio_gpu_dequeue_ctrl_func(), with a rate limit. */
static void note_driver_error(struct text_foreign *foreign, struct slice text)
{
	uint64_t reply, command;

	if (!text_take_through(&text, "response 0x") || !text_take_digits(&text, 16, &reply) ||
	    !text_take(&text, " (command 0x") || !text_take_digits(&text, 16, &command))
		return;
	foreign->error_lines++;
	for (struct logged_error *error = foreign->errors;
	     error < foreign->errors + FOREIGN_ERROR_KINDS; error++) {
		if (!error->count || (error->reply == reply && error->command == command)) {
			*error = (struct logged_error){ (uint32_t)reply, (uint32_t)command,
							error->count + 1 };
			return;
		}
	}
}

/* dmesg starts a line with "[   12.345678] ", and the journal has " kernel: " after its date. */
static bool is_kernel_log(struct slice text)
{
	struct slice rest = text;
	uint64_t number;

	if (!text_take(&rest, "["))
		return contains(text, " kernel: ");
	text_take_spaces(&rest);
	return text_take_digits(&rest, 10, &number) && text_take(&rest, ".") &&
	       text_take_digits(&rest, 10, &number) && text_take(&rest, "]");
}

static const char *find_event_name(struct slice text)
{
	for (const char *colon = text.at; (colon = memchr(colon, ':', (size_t)(text.end - colon)));
	     colon++) {
		const struct schema_event *schema;
		const char *name = colon;

		while (name > text.at && text_is_word(name[-1]))
			name--;
		schema = schema_find(NULL, name, (size_t)(colon - name));
		if (schema)
			return schema->name;
	}
	return NULL;
}

void text_foreign_note(struct text_foreign *foreign, struct slice line, uint64_t number)
{
	note_driver_error(foreign, line);
	foreign->kernel_log |= is_kernel_log(line);
	foreign->qemu_log |= contains(line, "virtio_gpu_cmd_res_") ||
			     contains(line, "virtio_gpu_cmd_ctx_") ||
			     contains(line, "virtio_gpu_fence_ctrl ");
	if (!foreign->event) {
		foreign->event = find_event_name(line);
		foreign->event_line = number;
	}
}

bool text_foreign_marks_gap(struct slice line)
{
	static const char *const words[] = { "...",  "\xe2\x80\xa6", "8<",     "snip", "skip",
					     "omit", "trunc",	     "elided", "lines" };
	char text[MARK_MAX + 1];

	line = text_trim(line);
	if (text_length(line) > MARK_MAX || is_kernel_log(line))
		return false;
	snprintf(text, sizeof(text), "%.*s", (int)text_length(line), line.at);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcasestr(text, words[i]))
			return true;
	return !strcmp(text, "--");
}

bool text_foreign_starts_page(struct slice line)
{
	text_take_spaces(&line);
	return text_take(&line, "<!DOCTYPE") || text_take(&line, "<!doctype") ||
	       text_take(&line, "<html");
}

/* In the order of their first lines, since the first error often causes the rest. */
struct logged_errors text_foreign_errors(const struct text_foreign *foreign)
{
	struct logged_errors text;
	FILE *list = memory_check(fmemopen(text.s, sizeof(text.s), "w"));

	fprintf(list, "%" PRIu64 " error%s from the host", foreign->error_lines,
		foreign->error_lines == 1 ? "" : "s");
	for (size_t i = 0; i < FOREIGN_ERROR_KINDS && foreign->errors[i].count; i++)
		fprintf(list, "%c %" PRIu64 " %s for %s", i ? ',' : ':', foreign->errors[i].count,
			gpu_reply_name(foreign->errors[i].reply).s,
			gpu_command_name(foreign->errors[i].command).s);
	fclose(list);
	return text;
}

int text_foreign_explain(const struct text_foreign *foreign, struct problem *problem)
{
	if (foreign->error_lines)
		return problem_set(problem, -ENOMSG,
				   "this is a kernel log, not a trace. It shows %s. To learn which "
				   "program and resource they are about, " HOW_TO_RECORD,
				   text_foreign_errors(foreign).s);
	if (foreign->event)
		return problem_set(
			problem, -ENOMSG,
			"line %" PRIu64 " has the event %s, but no task, CPU and time "
			"before it in a form that vgpumon knows; save the trace with the "
			"tracer 'nop' and its default options, or use the trace.dat",
			foreign->event_line, foreign->event);
	if (foreign->qemu_log)
		return problem_set(problem, -ENOMSG,
				   "this is QEMU's log, not a guest's trace; give it with "
				   "--host-trace, beside a recording made in the guest");
	if (foreign->kernel_log)
		return problem_set(problem, -ENOMSG,
				   "this is a kernel log, not a trace, and it shows no error from "
				   "virtio-gpu's host; " HOW_TO_RECORD);
	return 0;
}
