#include "cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <sys/stat.h>

#include "analyzer/report/compare/compare.h"
#include "cli/output/file.h"
#include "shared/metatrace.h"
#include "shared/number.h"

#define TOP_MAX 1000
#define PERIOD_MIN_NS (50 * NS_PER_MS)
#define BUFFER_MIN_KIB 64
#define BUFFER_MAX_KIB (KIB * KIB) /* 1 GiB */
#define TOLERANCE_MAX 10000

#define LIVE (1U << MODE_LIVE)
#define ON_FILE (1U << MODE_FILE)
#define COMPARE (1U << MODE_COMPARE)
#define ANY (LIVE | ON_FILE | COMPARE)
/* It changes the analysis, so it has no effect on a saved snapshot. */
#define ANALYSIS (1U << 31)

/*
 * Id, name, whether it takes a value, and the modes that accept it. The outputs come first, in the
 * order of enum output_path.
 */
#define OPTIONS(X)                                              \
	X(JSON, "json", 1, LIVE | ON_FILE)                      \
	X(HTML, "html", 1, LIVE | ON_FILE)                      \
	X(PROMETHEUS, "prometheus", 1, LIVE | ON_FILE)          \
	X(PERFETTO, "perfetto", 1, LIVE | ON_FILE)              \
	X(COMMANDS, "commands", 1, LIVE | ON_FILE)              \
	X(RECORD, "record", 1, LIVE)                            \
	X(SNAPSHOT, "snapshot", 1, LIVE | ON_FILE)              \
	X(FLIGHT, "flight", 1, LIVE)                            \
	X(LIVE, "live", 0, LIVE)                                \
	X(COMPARE, "compare", 0, COMPARE)                       \
	X(LIST_RULES, "list-rules", 0, ANY)                     \
	X(HELP, "help", 0, ANY)                                 \
	X(VERSION, "version", 0, ANY)                           \
	X(INTERVAL, "interval", 1, LIVE | ON_FILE)              \
	X(WINDOW, "window", 1, LIVE | ON_FILE | ANALYSIS)       \
	X(DURATION, "duration", 1, LIVE | ON_FILE | ANALYSIS)   \
	X(FROM, "from", 1, ON_FILE | ANALYSIS)                  \
	X(TO, "to", 1, ON_FILE | ANALYSIS)                      \
	X(PROCESS, "process", 1, LIVE | ON_FILE | ANALYSIS)     \
	X(HOST_TRACE, "host-trace", 1, ON_FILE)                 \
	X(BRIEF, "brief", 0, LIVE | ON_FILE)                    \
	X(FULL, "full", 0, LIVE | ON_FILE)                      \
	X(PLAIN, "plain", 0, ANY)                               \
	X(QUIET, "quiet", 0, ANY)                               \
	X(BROWSE, "browse", 0, ON_FILE)                         \
	X(RULES, "rules", 1, LIVE | ON_FILE | ANALYSIS)         \
	X(FAIL_ON, "fail-on", 1, LIVE | ON_FILE)                \
	X(TOP, "top", 1, LIVE | ON_FILE | ANALYSIS)             \
	X(NO_PROBE, "no-probe", 0, LIVE | ON_FILE | ANALYSIS)   \
	X(NO_SCHED, "no-sched", 0, LIVE | ON_FILE | ANALYSIS)   \
	X(NO_STACKS, "no-stacks", 0, LIVE | ON_FILE | ANALYSIS) \
	X(NO_INPUT, "no-input", 0, LIVE | ON_FILE | ANALYSIS)   \
	X(NO_URING, "no-uring", 0, LIVE)                        \
	X(BUFFER, "buffer", 1, LIVE)                            \
	X(TOLERANCE, "tolerance", 1, COMPARE)                   \
	X(METATRACE, "metatrace", 1, LIVE | ON_FILE | ANALYSIS)

#define AS_ID(id, name, value, modes) OPTION_##id,
#define AS_GETOPT(id, name, value, modes) { name, value, NULL, FIRST_CODE + OPTION_##id },
#define AS_MODES(id, name, value, modes) (modes),
#define FIRST_CODE 256

enum option_id {
	OPTIONS(AS_ID) OPTION_COUNT
};
_Static_assert(OPTION_FLIGHT + 1 == (int)PATH_COUNT, "an output's option id is its path's index");
static const struct option table[] = { OPTIONS(AS_GETOPT){ 0 } };
static const unsigned int modes_of[] = { OPTIONS(AS_MODES) };

#define BAD(...) problem_set(problem, -EINVAL, __VA_ARGS__)

static int take_period(const char *name, const char *text, uint64_t *ns, struct problem *problem)
{
	if (number_parse_duration(text, ns) || *ns < PERIOD_MIN_NS)
		return BAD("--%s needs a time of 50ms or more, such as 2, 0.5 or 10m, not '%s'",
			   name, text);
	return 0;
}

static int take_moment(const char *name, const char *text, uint64_t *ns, struct problem *problem)
{
	if (number_parse_duration(text, ns))
		return BAD(
			"--%s needs a time from the file's start, such as 2, 0.5 or 10m, not '%s'",
			name, text);
	return 0;
}

static int take_process(struct focus *focus, const char *text, struct problem *problem)
{
	bool is_number = !text[strspn(text, "0123456789")];
	uint64_t pid = 0;

	if (!strncmp(text, "--", 2) ||
	    (is_number && (number_parse_count(text, INT32_MAX, &pid) || !pid)))
		return BAD("--process needs a name or a PID, not '%s'", text);
	*focus = (struct focus){ .pid = (int32_t)pid };
	/* Cut as the kernel cuts a task's name. */
	if (!is_number)
		snprintf(focus->name, sizeof(focus->name), "%s", text);
	return 0;
}

static int take_count(const char *name, const char *text, uint64_t least, uint64_t most,
		      uint64_t *count, struct problem *problem)
{
	if (number_parse_count(text, most, count) || *count < least)
		return BAD("--%s needs a whole number from %ju to %ju, not '%s'", name,
			   (uintmax_t)least, (uintmax_t)most, text);
	return 0;
}

static int take_severity(struct options *options, const char *text, struct problem *problem)
{
	options->fails_on = true;
	for (options->fail_on = 0; options->fail_on <= SEVERITY_ERROR; options->fail_on++)
		if (!strcmp(text, severity_name(options->fail_on)))
			return 0;
	return BAD("--fail-on needs error, warning or advice, not '%s'", text);
}

static int take_value(struct options *options, enum option_id id, const char *text,
		      struct problem *problem)
{
	const char *name = table[id].name;
	uint64_t count = 0;
	int error;

	switch (id) {
	case OPTION_INTERVAL:
		return take_period(name, text, &options->interval_ns, problem);
	case OPTION_WINDOW:
		return take_period(name, text, &options->analysis.window_ns, problem);
	case OPTION_DURATION:
		return take_period(name, text, &options->duration_ns, problem);
	case OPTION_FROM:
		return take_moment(name, text, &options->analysis.from_ns, problem);
	case OPTION_TO:
		return take_moment(name, text, &options->to_ns, problem);
	case OPTION_PROCESS:
		return take_process(&options->analysis.focus, text, problem);
	case OPTION_RULES:
		return rules_config_parse(&options->analysis.rules, text, problem);
	case OPTION_FAIL_ON:
		return take_severity(options, text, problem);
	case OPTION_TOP:
		error = take_count(name, text, 0, TOP_MAX, &count, problem);
		options->analysis.top = (size_t)count;
		return error;
	case OPTION_BUFFER:
		error = take_count(name, text, BUFFER_MIN_KIB, BUFFER_MAX_KIB, &count, problem);
		options->buffer_bytes = count * KIB;
		return error;
	case OPTION_TOLERANCE:
		if (number_parse_percent(text, TOLERANCE_MAX, &options->tolerance_percent))
			return BAD("--tolerance needs a percentage such as 10, not '%s'", text);
		return 0;
	case OPTION_METATRACE:
		if (metatrace_enable(text))
			return BAD("--metatrace needs all, or a list of reader, decode, trackers, "
				   "rules and output, not '%s'",
				   text);
		return 0;
	default:
		if (!*text || !strncmp(text, "--", 2))
			return BAD("--%s needs a path, not '%s'", name, text);
		if (id == OPTION_HOST_TRACE)
			options->host_trace = text;
		else
			options->paths[id] = output_is_stdout(text) ? "-" : text;
		return 0;
	}
}

static bool stat_directory_of(const char *path, struct stat *status)
{
	char directory[PATH_MAX];

	snprintf(directory, sizeof(directory), "%.*s.", (int)(basename(path) - path), path);
	return !stat(directory, status);
}

/* The files need not exist yet. */
static bool is_same_path(const char *a, const char *b)
{
	struct stat x, y;

	return !strcmp(a, b) ||
	       (!strcmp(basename(a), basename(b)) && stat_directory_of(a, &x) &&
		stat_directory_of(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino);
}

static int check_paths(struct options *options, struct problem *problem)
{
	const char **paths = options->paths, *snapshot = paths[PATH_SNAPSHOT];

	for (int i = 0; i < PATH_COUNT; i++) {
		bool is_stdout = paths[i] && !strcmp(paths[i], "-");

		if (is_stdout &&
		    (i >= PATH_RECORD || (options->mode == MODE_LIVE && i == PATH_PROMETHEUS)))
			return BAD("--%s cannot write to standard output; give a path",
				   table[i].name);
		options->stdout_taken |= is_stdout;
	}
	/* --flight names a directory, which others may share. --json may replace a --snapshot. */
	for (int i = 0; i < PATH_FLIGHT; i++)
		for (int j = 0; paths[i] && j < i; j++)
			if (paths[j] && !(i == PATH_SNAPSHOT && j == PATH_JSON) &&
			    is_same_path(paths[i], paths[j]))
				return BAD(
					"two outputs would both go to '%s'; give each its own path",
					paths[i]);
	options->snapshot_is_directory =
		!snapshot || output_is_directory(snapshot) || snapshot[strlen(snapshot) - 1] == '/';
	if (options->browse && options->stdout_taken)
		return BAD("--browse needs standard output for itself; send the other output to a "
			   "file");
	return 0;
}

static int take_operands(struct options *options, size_t count, char **rest,
			 struct problem *problem)
{
	if (options->mode == MODE_LIVE) {
		if (count)
			return BAD("--live reads no file; to run '%s', put it after --",
				   options->inputs[0]);
		options->command = *rest ? rest : NULL;
		return 0;
	}
	for (; *rest; rest++, count++)
		if (count < ARRAY_SIZE(options->inputs))
			options->inputs[count] = *rest;
	if (options->mode == MODE_COMPARE && count != 2)
		return BAD("--compare needs two snapshots: OLD.json NEW.json");
	if (options->mode == MODE_FILE && !count)
		return BAD("nothing to do; give --live to watch this guest, or a FILE to analyse");
	if (options->mode == MODE_FILE && count > 1)
		return BAD("one FILE at a time; a COMMAND needs --live, and two snapshots need "
			   "--compare");
	return 0;
}

static int choose_mode(struct options *options, const bool *given, struct problem *problem)
{
	static const char *const mode_names[] = { "with a FILE", "with --live", "with --compare" };

	if (given[OPTION_HELP] || given[OPTION_VERSION]) {
		options->mode = given[OPTION_HELP] ? MODE_HELP : MODE_VERSION;
		return 0;
	}
	if (given[OPTION_LIST_RULES]) {
		options->mode = MODE_LIST_RULES;
		return 0;
	}
	if (given[OPTION_LIVE] || given[OPTION_COMPARE])
		options->mode = given[OPTION_LIVE] ? MODE_LIVE : MODE_COMPARE;
	for (int id = 0; id < OPTION_COUNT; id++) {
		if (given[id] && !(modes_of[id] & (1U << options->mode)))
			return BAD("--%s has no meaning %s", table[id].name,
				   mode_names[options->mode]);
		if (given[id] && (modes_of[id] & ANALYSIS))
			options->analysis_option = table[id].name;
	}
	if (options->to_ns <= options->analysis.from_ns)
		return BAD("--to must be later than %s", given[OPTION_FROM] ? "--from" : "0");
	if (options->duration_ns)
		options->to_ns =
			MIN(options->to_ns, options->analysis.from_ns + options->duration_ns);
	options->plain = given[OPTION_PLAIN];
	options->quiet = given[OPTION_QUIET];
	options->browse = given[OPTION_BROWSE];
	options->no_probe = given[OPTION_NO_PROBE];
	options->no_sched = given[OPTION_NO_SCHED];
	options->no_stacks = given[OPTION_NO_STACKS];
	options->no_input = given[OPTION_NO_INPUT];
	options->no_uring = given[OPTION_NO_URING];
	return 0;
}

int options_parse(struct options *options, int argc, char **argv, struct problem *problem)
{
	bool given[OPTION_COUNT] = { 0 };
	size_t operands = 0;
	int code, error = 0;

	*options = (struct options){ .interval_ns = NS_PER_S,
				     .to_ns = UNKNOWN,
				     .analysis = { .window_ns = 10 * NS_PER_S, .top = 10 },
				     .tolerance_percent = COMPARE_TOLERANCE_PERCENT };
	rules_config_init(&options->analysis.rules);
	optind = 0;
	/* The leading "-" keeps operands in place, so that only what follows "--" is left over. */
	for (int at = 1; !error && (code = getopt_long(argc, argv, "-:hV", table, NULL)) != -1;
	     at = optind) {
		if (code == 1 && operands++ < ARRAY_SIZE(options->inputs))
			options->inputs[operands - 1] = optarg;
		else if (code == ':')
			error = BAD("%s needs a value", argv[at]);
		else if (code == '?' && optopt >= FIRST_CODE)
			error = BAD("--%s takes no value", table[optopt - FIRST_CODE].name);
		else if (code == '?')
			error = BAD("'%s' is not an option that vgpumon knows", argv[at]);
		else if (code == 'h' || code == 'V')
			given[code == 'h' ? OPTION_HELP : OPTION_VERSION] = true;
		if (code < FIRST_CODE)
			continue;
		given[code - FIRST_CODE] = true;
		if (code - FIRST_CODE == OPTION_BRIEF || code - FIRST_CODE == OPTION_FULL)
			options->length =
				code - FIRST_CODE == OPTION_BRIEF ? LENGTH_BRIEF : LENGTH_FULL;
		if (table[code - FIRST_CODE].has_arg)
			error = take_value(options, code - FIRST_CODE, optarg, problem);
	}
	if (!error)
		error = choose_mode(options, given, problem);
	if (error || options->mode > MODE_COMPARE)
		return error;
	error = take_operands(options, operands, argv + optind, problem);
	return error ? error : check_paths(options, problem);
}
