#include "collector/file/text/dialect.h"

#include <stddef.h>

#include "shared/util.h"

/* Room for an instance's name and a task's. */
#define TASK_COLUMN_MAX 320
#define LATENCY_NAME_COLUMNS 8

static bool take_id(struct slice *text, int32_t *id)
{
	uint64_t value;

	if (!text_take_digits(text, 10, &value) || value > INT32_MAX)
		return false;
	*id = (int32_t)value;
	return true;
}

static bool take_cpu(struct slice *text, struct text_line *line)
{
	int32_t cpu;

	if (!take_id(text, &cpu))
		return false;
	line->cpu = (unsigned int)cpu;
	return true;
}

/* "(  959)" or "(-----)", if it is there. */
static bool take_tgid(struct slice *text, struct text_line *line)
{
	if (!text_take(text, "("))
		return true;
	text_take_spaces(text);
	if (!take_id(text, &line->pid))
		while (text_take(text, "-"))
			;
	return text_take(text, ")") && text_take_spaces(text);
}

/*
 * Takes the flags, if there are any: letters such as "d.h2.", or "-0x9" from trace-cmd report -R.
 * Unlike a time, they never start with a digit. Flags in another form leave the context unknown.
 */
static void take_flags(struct slice *text, struct text_line *line)
{
	uint64_t bits;

	if (text->at == text->end || text_digit(*text->at) < 10)
		return;
	if (text_take(text, "-0x") && text_take_digits(text, 16, &bits))
		line->irq = irq_context_from_flags((unsigned int)bits);
	else if (text_length(*text) && strchr(".dDbX", *text->at)) /* whether interrupts are off */
		line->irq = IRQ_NONE;
	for (; text->at < text->end && !text_is_space(*text->at); text->at++)
		if ((*text->at | 0x20) == 'h' || (*text->at | 0x20) == 'z') /* z is an NMI */
			line->irq = line->irq ? IRQ_HARD : IRQ_UNKNOWN;
		else if (*text->at == 's')
			line->irq = line->irq ? IRQ_SOFT : IRQ_UNKNOWN;
	text_take_spaces(text);
}

/* Needs six decimals or more. With fewer, a 15-byte task name could imitate all the columns. */
static bool take_decimals(struct slice *text, uint64_t *ns)
{
	const char *start = text->at;

	if (!text_take_digits(text, 10, ns) || text->at - start < 6 || text->at - start > 9)
		return false;
	for (ptrdiff_t digits = text->at - start; digits < 9; digits++)
		*ns *= 10;
	return true;
}

static enum text_line_kind take_time(struct slice *text, uint64_t *time_ns)
{
	uint64_t whole, part;

	if (!text_take_digits(text, 10, &whole))
		return LINE_UNKNOWN;
	if (text_take(text, ":"))
		return LINE_TICKS;
	/* The kernel's latency-format option: microseconds, and a mark for the delay. */
	if (text_take(text, "us") && text_length(*text) && whole < TIME_MAX_NS / NS_PER_US) {
		text->at++;
		*time_ns = whole * NS_PER_US;
	} else if (text_take(text, ".") && take_decimals(text, &part) &&
		   whole < TIME_MAX_NS / NS_PER_S) {
		*time_ns = whole * NS_PER_S + part;
	} else {
		return LINE_UNKNOWN;
	}
	return text_take(text, ":") ? LINE_EVENT : LINE_UNKNOWN;
}

static inline struct slice take_word(struct slice *text)
{
	struct slice word = { text->at, text->at };

	while (word.end < text->end && text_is_word(*word.end))
		word.end++;
	text->at = word.end;
	return word;
}

/* Returns true if the event's system comes before its name, as in perf's "sched:sched_switch:". */
static bool take_event(struct slice text, struct text_line *line)
{
	struct slice rest, second;
	bool has_system;

	text_take_spaces(&text);
	/* trace-cmd report --ts-diff */
	if (text_take(&text, "(+") && text_take_through(&text, ")"))
		text_take_spaces(&text);
	line->event = take_word(&text);
	if (!text_take(&text, ":"))
		line->event.end = line->event.at;
	rest = text;
	second = take_word(&rest);
	has_system = text_length(second) && text_take(&rest, ":");
	if (has_system)
		line->event = second;
	line->fields = text_trim(has_system ? rest : text);
	return has_system;
}

/* The instance is the last word of @prefix, unless that is a number from grep -n or a date. */
static struct slice instance_in(struct slice prefix)
{
	struct slice word = { prefix.end, prefix.end }, rest;
	uint64_t number;

	while (word.at > prefix.at && word.at[-1] != ':' && word.at[-1] != ' ')
		word.at--;
	rest = word;
	text_take_digits(&rest, 10, &number);
	return text_length(rest) ? word : rest;
}

/* A task name is shorter than its column, so a @head that is longer starts with a prefix. */
static void split_task(struct slice head, bool latency, struct text_line *line)
{
	size_t most = latency ? LATENCY_NAME_COLUMNS : TEXT_NAME_COLUMNS - 1;
	struct slice rest;

	text_take_spaces(&head);
	rest = head;
	if (text_length(head) > most && text_take_through(&rest, ": ")) {
		line->instance = instance_in((struct slice){ head.at, rest.at - 2 });
		head = rest;
	}
	if (text_length(head) > most)
		head.at = head.end - most;
	text_take_spaces(&head);
	/* "<...>", "<idle>" and "<1234>" stand for a name that was not saved. */
	if (!latency && !(text_length(head) && *head.at == '<' && head.end[-1] == '>'))
		line->task = head;
}

/* Reads the columns, on the guess that @dash is the one between the task's name and its id. */
static bool parse_ftrace(struct text_line *line, struct slice text, const char *dash)
{
	struct slice rest = { dash + 1, text.end };
	bool latency;

	*line = (struct text_line){ .dash = dash };
	if (!take_id(&rest, &line->tid) || !text_take_spaces(&rest) || !take_tgid(&rest, line))
		return false;
	latency = !text_take(&rest, "[");
	if (!take_cpu(&rest, line) || (!latency && !text_take(&rest, "]")))
		return false;
	text_take_spaces(&rest);
	if (text_take(&rest, "[")) /* perf's line for a task such as "worker-1" */
		return false;
	take_flags(&rest, line);
	line->kind = take_time(&rest, &line->time_ns);
	if (line->kind != LINE_EVENT)
		return false;
	split_task((struct slice){ text.at, dash }, latency, line);
	return !take_event(rest, line);
}

/* Takes the number that @head ends with, and the spaces before it. */
static bool take_last_number(struct slice *head, unsigned int base, uint64_t *value)
{
	struct slice digits = { head->end, head->end };

	while (digits.at > head->at && text_digit(digits.at[-1]) < base)
		digits.at--;
	*head = text_trim((struct slice){ head->at, digits.at });
	return text_take_digits(&digits, base, value) &&
	       *value <= (base == 10 ? INT32_MAX : UINT64_MAX);
}

static bool take_last(struct slice *head, char c)
{
	bool found = text_length(*head) && head->end[-1] == c;

	head->end -= found;
	return found;
}

/* perf script: "NAME [PID/]TID [CPU] TIME: [PERIOD] SYSTEM:EVENT: FIELDS". */
static bool parse_perf(struct text_line *line, struct slice head, struct slice rest)
{
	uint64_t tid, pid = 0, period;

	if (!take_cpu(&rest, line) || !text_take(&rest, "]") || !text_take_spaces(&rest) ||
	    take_time(&rest, &line->time_ns) != LINE_EVENT || !take_last_number(&head, 10, &tid))
		return false;
	if (take_last(&head, '-')) /* -1, for a task that is exiting */
		tid = 0;
	else if (take_last(&head, '/') && !take_last_number(&head, 10, &pid))
		return false;
	line->tid = (int32_t)tid;
	line->pid = (int32_t)pid;
	if (!text_take(&head, ":")) /* ":1234" stands for a name that perf does not know */
		split_task(head, false, line);
	text_take_spaces(&rest);
	if (text_take(&rest, "PERF_RECORD_LOST lost ") &&
	    text_take_digits(&rest, 10, &line->lost)) {
		line->kind = LINE_LOSS;
		return true;
	}
	text_take_digits(&rest, 10, &period);
	take_event(rest, line);
	line->kind = LINE_EVENT;
	return true;
}

/*
 * The kernel's options latency-format and verbose:
 * "NAME TID CPU FLAGS PREEMPT_COUNT INDEX [HEX TIME] 14607.500ms (+12.514ms): EVENT: FIELDS".
 */
static bool parse_verbose(struct text_line *line, struct slice head, struct slice rest)
{
	uint64_t unused, ms, us, flags, cpu, tid;

	if (!text_take_digits(&rest, 16, &unused) || !text_take(&rest, "] ") ||
	    !text_take_digits(&rest, 10, &ms) || !text_take(&rest, ".") ||
	    !text_take_digits(&rest, 10, &us) || !text_take(&rest, "ms (") ||
	    !text_take_through(&rest, "):") || ms >= TIME_MAX_NS / NS_PER_MS || us >= 1000 ||
	    !take_last_number(&head, 16, &unused) || !take_last_number(&head, 16, &unused) ||
	    !take_last_number(&head, 10, &flags) || !take_last_number(&head, 10, &cpu) ||
	    !take_last_number(&head, 10, &tid))
		return false;
	*line = (struct text_line){ LINE_EVENT, .time_ns = ms * NS_PER_MS + us * NS_PER_US,
				    .tid = (int32_t)tid, .cpu = (unsigned int)cpu,
				    .irq = irq_context_from_flags((unsigned int)flags) };
	split_task(head, false, line);
	take_event(rest, line);
	return true;
}

static enum text_line_kind parse_event(struct text_line *line, struct slice text)
{
	const char *end = text.at + MIN(text_length(text), TASK_COLUMN_MAX);
	enum text_line_kind kind = LINE_UNKNOWN;

	for (const char *at = text.at; (at = memchr(at, '-', (size_t)(end - at))); at++) {
		if (parse_ftrace(line, text, at))
			return LINE_EVENT;
		if (line->kind == LINE_TICKS)
			kind = LINE_TICKS;
	}
	for (const char *at = text.at; (at = memchr(at, '[', (size_t)(end - at))); at++) {
		struct slice head = text_trim((struct slice){ text.at, at }),
			     rest = { at + 1, text.end };

		*line = (struct text_line){ 0 };
		if (parse_perf(line, head, rest) || parse_verbose(line, head, rest))
			return line->kind;
	}
	*line = (struct text_line){ 0 };
	return kind;
}

/* The kernel's "CPU:1 [LOST 5 EVENTS]" or trace-cmd's "CPU:1 [5 EVENTS DROPPED]"; 5 is optional. */
static bool parse_loss(struct text_line *line, struct slice text)
{
	if (!text_take_through(&text, "CPU:") || !take_cpu(&text, line) || !text_take(&text, " ["))
		return false;
	text_take(&text, "LOST ");
	text_take_digits(&text, 10, &line->lost);
	text_take_spaces(&text);
	return text_take(&text, "EVENTS]") || text_take(&text, "EVENTS DROPPED]");
}

/* In the file "trace", this goes before a CPU's first event if any CPU's were overwritten. */
static bool parse_buffer_start(struct text_line *line, struct slice text)
{
	return text_take(&text, "##### CPU ") && take_cpu(&text, line) &&
	       text_take(&text, " buffer started");
}

static bool parse_entries(struct text_line *line, struct slice text)
{
	uint64_t kept, written;

	if (!text_take(&text, "# entries-in-buffer/entries-written: ") ||
	    !text_take_digits(&text, 10, &kept) || !text_take(&text, "/") ||
	    !text_take_digits(&text, 10, &written))
		return false;
	line->lost = excess(written, kept);
	return line->lost;
}

/* A frame of perf's call chains: "ADDRESS SYMBOL (FILE)". */
static bool is_perf_frame(struct slice text)
{
	uint64_t address;

	return text_take_digits(&text, 16, &address) && text_take(&text, " ") &&
	       text_take_through(&text, " (") && take_last(&text, ')') && text_length(text) &&
	       (*text.at == '[' || *text.at == '/' || text_take(&text, "inlined"));
}

static enum text_line_kind classify(struct slice text)
{
	static const char *const fillers[] = {
		"#",
		"=>",
		"version = ",
		"TRACE:",
		"capturing trace",
		"<script",
		"</script",
		/* what surrounds pasted text in Markdown, Jira, forums and wikis */
		"```",
		"~~~",
		"{code",
		"{noformat",
		"[code]",
		"[/code]",
		"<pre>",
		"</pre>",
	};
	uint64_t cpu;

	if (text_take(&text, "# tracer:") || text_take(&text, "cpus="))
		return LINE_TITLE;
	for (size_t i = 0; i < ARRAY_SIZE(fillers); i++)
		if (text_take(&text, fillers[i]))
			return LINE_FILLER;
	if (!text_length(text) || is_perf_frame(text) ||
	    (text_take_through(&text, "CPU ") && text_take_digits(&text, 10, &cpu) &&
	     text_take(&text, " is empty")))
		return LINE_FILLER;
	return LINE_UNKNOWN;
}

void text_line_parse(struct text_line *line, struct slice text)
{
	enum text_line_kind kind = parse_event(line, text);

	line->kind = kind;
	if (kind != LINE_UNKNOWN)
		return;
	text = text_trim(text);
	while (text_take(&text, ">")) /* quoted in a mail */
		text_take_spaces(&text);
	if (parse_loss(line, text) || parse_buffer_start(line, text))
		line->kind = LINE_LOSS;
	else if (parse_entries(line, text))
		line->kind = LINE_OVERWRITTEN;
	else
		line->kind = classify(text);
}
