/* Reads a tracer's text line by line, joins the lines that were broken, and reports damage. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/file/text/fields.h"
#include "collector/file/text/foreign.h"
#include "collector/file/text/lines.h"
#include "collector/file/text/order.h"
#include "shared/memory.h"

/* Input that has shown no event after this much is something else. */
#define PREAMBLE_MAX (8 * MIB)
/* A newline in a task's name breaks a line into pieces, which are put together again. */
#define JOINED_MAX 1024

struct text_file {
	struct trace_file_info *info;
	bool ended, titled, has_ticks, has_broken_events;
	bool unpadded; /* an event's line has started with something other than a space */
	bool is_page, in_markup; /* it is HTML, and this part of it is not a trace */
	const char *given_up; /* why reading stopped before any event, or NULL */
	int error;
	struct problem problem;
	/* A line that made no sense alone, and those after it that may be its other pieces. */
	struct {
		char text[JOINED_MAX];
		size_t size;
		uint64_t first_line, lines;
		bool has_columns;
	} held;
	struct text_fields fields;
	struct text_foreign foreign;
	struct text_lines lines;
	struct text_order order;
};

static void note_damage(struct text_file *file, uint64_t line, const char *what, const char *remedy)
{
	if (!file->error)
		file->error = problem_set(&file->problem, -EBADMSG, "line %" PRIu64 " %s; %s", line,
					  what, remedy);
}

static void stop(struct text_file *file, const char *what)
{
	note_damage(file, file->lines.number, what,
		    "only the lines before it were read, so take it out or split the file there");
	file->ended = true;
}

/* A broken event counts as lost. If it were only skipped, a broken reply would look like a hang. */
static void note_broken_event(struct text_file *file, const struct text_line *line, uint64_t number)
{
	const uint64_t measured = EVENT_BIT(EVENT_SWITCH) | EVENT_BIT(EVENT_WAKING) |
				  EVENT_BIT(EVENT_WAKEUP) | EVENT_BIT(EVENT_GPU_QUEUE) |
				  EVENT_BIT(EVENT_GPU_RESPONSE);
	const struct schema_event *schema = text_fields_find(&file->fields, line->event);

	if (!schema || !(measured >> schema->kind & 1))
		return;
	file->has_broken_events = true;
	note_damage(
		file, number,
		"has only part of its event's fields, as when lines are wrapped or cut to a width",
		"such events count as lost, so use the file as the tracer wrote it");
	if (!file->lines.unterminated || number != file->lines.number)
		text_order_lose(&file->order, line->cpu, 0);
}

static void count_unread(struct text_file *file, struct slice text, uint64_t number, uint64_t lines)
{
	struct trace_file_info *info = file->info;
	const char *newline = memchr(text.at, '\n', text_length(text));
	struct text_line line;

	text_line_parse(&line, text);
	if (line.kind == LINE_EVENT) {
		note_broken_event(file, &line, number);
	} else {
		text_foreign_note(&file->foreign, text, number);
		file->order.gap_pending |= file->order.has_events && text_foreign_marks_gap(text);
	}
	text = text_trim((struct slice){ text.at, newline ? newline : text.end });
	if (!info->unread_lines)
		snprintf(info->first_unread_line, sizeof(info->first_unread_line),
			 "line %" PRIu64 ": %.*s", number, (int)MIN(text_length(text), 120),
			 text.at);
	info->unread_lines += lines;
}

static struct slice held_text(const struct text_file *file)
{
	return (struct slice){ file->held.text, file->held.text + file->held.size };
}

static void drop_held(struct text_file *file)
{
	if (file->held.lines)
		count_unread(file, held_text(file), file->held.first_line, file->held.lines);
	file->held.lines = file->held.size = 0;
}

static bool hold(struct text_file *file, struct slice text)
{
	if (file->held.size + 1 + text_length(text) > JOINED_MAX)
		return false;
	if (file->held.lines++)
		file->held.text[file->held.size++] = '\n';
	else
		file->held.first_line = file->lines.number;
	memcpy(file->held.text + file->held.size, text.at, text_length(text));
	file->held.size += text_length(text);
	return true;
}

/* False if the line names an event that we know, and does not have its fields. */
static bool take_event(struct text_file *file, const struct text_line *line)
{
	const struct schema_event *schema = text_fields_find(&file->fields, line->event);
	struct event event = { .tid = line->tid, .cpu = (uint16_t)MIN(line->cpu, CPUS_MAX - 1) };

	if (schema && !text_fields_parse(&file->fields, schema, line->fields, line->tid, &event))
		return false;
	event.irq = line->irq;
	if (event.kind == EVENT_SWITCH && !event.tid) /* perf has lost track of an exiting task */
		event.tid = event.sw.prev_tid;
	if (line->cpu >= CPUS_MAX && event_from_guest(&event))
		stop(file, "is from a CPU past the limit of 4096");
	else if (!text_order_add(&file->order, line, &event))
		stop(file, "is more than 1 s earlier than the one before");
	return true;
}

/* Is the held text the start of @line's task name? If so, the two fill its column exactly. */
static bool starts_name(const struct text_file *file, struct slice text,
			const struct text_line *line)
{
	struct slice first = held_text(file), rest = first;
	size_t columns = 1 + (size_t)(line->dash - text.at);

	if (text_take_through(&rest, ": ") && text_length(rest) + columns == TEXT_NAME_COLUMNS)
		return true;
	return text_length(first) + columns == TEXT_NAME_COLUMNS;
}

/* True if @text was taken as one more piece of the line that is held. */
static bool join(struct text_file *file, struct slice text, const struct text_line *line)
{
	struct text_line whole;
	bool fits;

	if (line->kind == LINE_EVENT)
		fits = !file->held.has_columns && line->dash && starts_name(file, text, line);
	else if (file->held.has_columns)
		fits = line->kind != LINE_LOSS;
	else
		fits = file->held.text[0] == ' ' &&
		       file->held.size + text_length(text) < TEXT_NAME_COLUMNS;
	if (!fits || !hold(file, text))
		return false;
	text_line_parse(&whole, held_text(file));
	file->held.has_columns = whole.kind == LINE_EVENT;
	if (file->held.has_columns && take_event(file, &whole))
		file->held.lines = file->held.size = 0;
	return true;
}

/* False if the line cannot be read as it stands. */
static bool take_line(struct text_file *file, const struct text_line *line)
{
	switch (line->kind) {
	case LINE_EVENT:
		return take_event(file, line);
	case LINE_LOSS:
		text_order_lose(&file->order, line->cpu, line->lost);
		return true;
	case LINE_OVERWRITTEN:
		file->order.loss_of_any_cpu = (struct open_loss){ true, line->lost };
		return true;
	case LINE_TITLE:
		file->titled = true;
		return true;
	case LINE_FILLER:
		return true;
	default:
		file->has_ticks |= line->kind == LINE_TICKS;
		return false;
	}
}

/* Editors leave out the last line end, and a terminal adds its prompt, so neither shows a cut. */
static void check_last_line(struct text_file *file, struct slice text, const struct text_line *line)
{
	bool foreign = line->kind == LINE_UNKNOWN && !file->unpadded && text_length(text) &&
		       *text.at != ' ' && !file->held.has_columns;

	if (!foreign && (file->held.lines || line->kind == LINE_UNKNOWN ||
			 (line->kind == LINE_EVENT && !text_length(line->event))))
		note_damage(file, file->lines.number, "is cut short",
			    "the lines before it were read, so copy the file again for the rest");
	else if (foreign || line->kind == LINE_EVENT || !text_length(text_trim(text)))
		trace_reader_warn(
			file->info,
			"the last line has no line end, so the file may have been cut short");
}

/*
 * An HTML page, such as systrace writes, has its viewer's code and other data around the trace. So
 * from its top, and from the end of each script, all is skipped until a trace starts.
 */
static bool is_markup(struct text_file *file, struct slice text, const struct text_line *line)
{
	if (!file->order.has_events && text_foreign_starts_page(text))
		file->is_page = file->in_markup = true;
	if (line->kind == LINE_EVENT || line->kind == LINE_LOSS || line->kind == LINE_OVERWRITTEN)
		file->in_markup = false;
	else if (file->is_page && text_take_through(&text, "</script"))
		file->in_markup = true;
	return file->in_markup;
}

static void read_line(struct text_file *file, struct slice text)
{
	struct text_line line;

	if (!file->lines.plain && memchr(text.at, '\0', text_length(text))) {
		note_damage(file, file->lines.number,
			    "holds zero bytes, so the file is damaged there", "copy it again");
		file->order.loss_of_any_cpu.pending = true;
	}
	text_line_parse(&line, text);
	if (is_markup(file, text, &line))
		return;
	file->unpadded |= line.kind == LINE_EVENT && *text.at != ' ';
	if (!file->held.lines || !join(file, text, &line)) {
		drop_held(file);
		file->held.has_columns = line.kind == LINE_EVENT;
		if (!take_line(file, &line) && !hold(file, text))
			count_unread(file, text, file->lines.number, 1);
	}
	if (file->lines.unterminated)
		check_last_line(file, text, &line);
}

static void advance(struct text_file *file)
{
	struct slice text;
	int result = text_lines_next(&file->lines, &text);

	if (result > 0) {
		read_line(file, text);
	} else if (result == -E2BIG && file->in_markup) {
		result = 1;
	} else if (result == -E2BIG) {
		stop(file, "is longer than the limit of 64 KiB");
		file->given_up = "it has a line of over 64 KiB before any event";
	}
	if (!file->order.has_events && !file->foreign.kernel_log &&
	    file->lines.input->bytes_read > PREAMBLE_MAX)
		file->given_up = "its first 8 MiB hold no event";
	file->ended |= result <= 0 || file->given_up;
	if (file->ended)
		drop_held(file);
}

static void finish(struct text_file *file)
{
	if (file->foreign.error_lines)
		trace_reader_warn(file->info, "kernel log lines in the text show %s",
				  text_foreign_errors(&file->foreign).s);
	text_order_end(&file->order);
}

static size_t text_read(void *state, struct event *events, size_t room)
{
	struct text_file *file = state;
	size_t count = 0;

	for (; count < room; count++) {
		while (!file->ended && file->order.queue.count <= TEXT_LOOK_AHEAD) {
			advance(file);
			if (file->ended)
				finish(file);
		}
		if (!file->order.queue.count)
			break;
		text_queue_pop(&file->order.queue, &events[count]);
	}
	file->info->bytes_read = file->lines.input->bytes_read;
	return count;
}

static int not_a_trace(struct problem *problem, const char *why)
{
	return problem_set(
		problem, -ENOMSG,
		"this is not a trace: %s; vgpumon reads a trace.dat, ftrace or perf script text, "
		"a Perfetto trace, or one of its own snapshots",
		why);
}

static int text_status(const void *state, struct problem *problem)
{
	const struct text_file *file = state;

	if (!file->order.has_events && file->has_ticks)
		return problem_set(problem, -ENOMSG,
				   "this trace's times are not in seconds, as with the clocks "
				   "counter, uptime and x86-tsc; record it again with the trace "
				   "clock 'mono'");
	if (!file->order.has_events && !file->has_broken_events &&
	    text_foreign_explain(&file->foreign, problem))
		return -ENOMSG;
	if (!file->order.has_events && file->given_up)
		return not_a_trace(problem, file->given_up);
	if (!file->order.has_events && !file->has_broken_events &&
	    (!file->titled || (file->info->unread_lines && !file->error)))
		return not_a_trace(problem, file->lines.input->bytes_read ?
						    "no line in it is an event" :
						    "it is empty");
	*problem = file->problem;
	return file->error;
}

static int text_open(void **state, struct input *input, struct trace_file_info *info,
		     struct problem *problem)
{
	struct text_file *file = *state = memory_zeroed(1, sizeof(*file));

	if (!text_lines_init(&file->lines, input))
		return not_a_trace(
			problem,
			"it is binary, and starts like neither a trace.dat nor a Perfetto trace");
	file->info = file->order.info = info;
	info->bytes = input->size;
	return 0;
}

static void text_close(void *state)
{
	struct text_file *file = state;

	free(file->order.queue.slots);
	free(file);
}

const struct trace_reader text_reader = { text_open, text_read, text_status, text_close };
