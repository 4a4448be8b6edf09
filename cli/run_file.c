/* vgpumon FILE: a recording is analysed, and a saved snapshot is shown again. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "analyzer/snapshot/file.h"
#include "cli/host_trace.h"
#include "cli/outcome.h"
#include "cli/output/paths.h"
#include "cli/output/reports.h"
#include "cli/run.h"
#include "cli/say.h"
#include "cli/session.h"
#include "cli/signals.h"
#include "collector/events/schema.h"
#include "collector/file/readahead.h"
#include "collector/file/trace_file.h"
#include "shared/metatrace.h"

#define PROGRESS_AFTER_NS (500 * NS_PER_MS)
#define PROGRESS_EVERY_NS (100 * NS_PER_MS)

#define STACK_KINDS                                                                             \
	(EVENT_BIT(EVENT_STACK_PROBE) | EVENT_BIT(EVENT_STACKS) | EVENT_BIT(EVENT_STACK_TEXT) | \
	 EVENT_BIT(EVENT_STACK_FRAME) | EVENT_BIT(EVENT_LOCK_WAIT))

struct replay {
	const struct options *options;
	struct trace_file *file;
	struct session session;
	char bad_lines_note[320];
	uint64_t next_progress_ns;
	bool progress_shown;
	bool stopped_early; /* by --duration, or by --to, which asks for a verdict on a part */
};

/* If the text report is the only output, most of a snapshot would be built for nobody. */
static struct snapshot_detail final_detail(const struct options *options)
{
	struct snapshot_detail detail = SNAPSHOT_WHOLE;
	bool only_text = !options->browse;

	for (int i = 0; i < PATH_COUNT; i++)
		only_text &= !options->paths[i];
	if (only_text)
		detail.parts &= ~(PART_WINDOW | PART_MINOR_BUCKETS | PART_MINOR_TASKS);
	return detail;
}

static json_t *take_snapshot(struct replay *replay, const char *damage, bool complete,
			     struct snapshot_detail detail)
{
	const struct trace_file_info *info = trace_file_info(replay->file);
	struct snapshot_source source = {
		.complete = complete,
		.kernel = info->kernel,
		.path = replay->options->inputs[0],
		.notes = { damage, info->warning, replay->bad_lines_note },
		.late_events = info->counters.late_events,
		.skipped_events = info->counters.bad_records,
		.pages = info->counters.pages,
		.bad_pages = info->counters.bad_pages,
		.unread_lines = info->unread_lines,
	};

	if (!complete)
		source.unread = "Only part of the file was read.";
	else if (replay->stopped_early &&
		 replay->options->to_ns ==
			 replay->options->analysis.from_ns + replay->options->duration_ns)
		source.unread = "The file goes on; leave out --duration to judge the rest.";
	if (info->unread_lines)
		snprintf(replay->bad_lines_note, sizeof(replay->bad_lines_note),
			 "%" PRIu64 " line%s could not be read; the first is %s",
			 info->unread_lines, info->unread_lines == 1 ? "" : "s",
			 info->first_unread_line);
	return snapshot_build(replay->session.analysis, &source, detail);
}

static void clear_progress(struct replay *replay)
{
	if (replay->progress_shown)
		fprintf(stderr, "\r%60s\r", "");
	replay->progress_shown = false;
}

static void handle_signals_and_progress(struct replay *replay)
{
	const struct trace_file_info *info = trace_file_info(replay->file);
	struct text events =
		text_quantity((double)replay->session.analysis->trackers.timeline.events);

	if (signals_take().snapshot) {
		json_t *snapshot = take_snapshot(replay, "The file was still being read.", false,
						 SNAPSHOT_WHOLE);

		clear_progress(replay);
		reports_snapshot(snapshot, replay->options);
		json_decref(snapshot);
	}
	if (replay->options->quiet || !isatty(STDERR_FILENO))
		return;
	replay->progress_shown = true;
	if (info->bytes)
		fprintf(stderr, "\rvgpumon: %3.0f%% read, %s events   ",
			100 * (double)MIN(info->bytes_read, info->bytes) / (double)info->bytes,
			events.s);
	else
		fprintf(stderr, "\rvgpumon: %s read, %s events   ", text_bytes(info->bytes_read).s,
			events.s);
}

static void refuse_probe(struct event *event, enum event_kind kind, const char *option)
{
	event->kind = (uint8_t)kind;
	event->probe.installed = false;
	snprintf(event->probe.reason, FACT_TEXT_SIZE, "%s was given", option);
}

/* Makes a recording read as if it had been made with the --no- options that were given. */
static void mute(const struct options *options, struct event *events, size_t count)
{
	const char *no_input = options->no_input ? "--no-input" :
			       options->no_sched ? "--no-sched" :
			       options->no_probe ? "--no-probe" :
						   NULL;
	uint64_t muted = (no_input ? schema_kinds(GROUP_INPUT) : 0) |
			 (options->no_sched ? schema_kinds(GROUP_SCHED) : 0) |
			 (options->no_probe ? schema_kinds(GROUP_PROBE) : 0);
	uint64_t stacks = options->no_stacks ? STACK_KINDS : 0;

	for (struct event *event = events; (muted || stacks) && event < events + count; event++) {
		if (options->no_sched && event->kind == EVENT_START)
			event->start.sched = false;
		else if (options->no_probe && event->kind == EVENT_PROBE)
			refuse_probe(event, EVENT_PROBE, "--no-probe");
		else if (no_input && event->kind == EVENT_INPUT_PROBE)
			refuse_probe(event, EVENT_INPUT_PROBE, no_input);
		else if (stacks & EVENT_BIT(event->kind)) /* EVENT_OTHER would be a sign of life */
			refuse_probe(event, EVENT_STACK_PROBE, "--no-stacks");
		else if (muted & EVENT_BIT(event->kind))
			event->kind = EVENT_OTHER;
	}
}

static size_t read_events(void *context, struct event *events, size_t room)
{
	const struct replay *replay = context;
	uint64_t begin_ns = metatrace_begin(META_MERGE);
	size_t count = trace_file_read(replay->file, events, room);

	metatrace_end(META_MERGE, begin_ns);
	mute(replay->options, events, count);
	return count;
}

/* Returns the state of the file as far as the report goes, though the analysis may read on. */
static int feed_all(struct replay *replay, struct problem *problem)
{
	/* A pipe may block, and reading on past --to would find damage that does not matter. */
	bool threaded = trace_file_info(replay->file)->bytes && replay->options->to_ns == UNKNOWN;
	struct readahead *ahead = readahead_start(read_events, replay, threaded);
	struct event *events;
	size_t count;
	int error = 0;

	replay->next_progress_ns = clock_now_ns() + PROGRESS_AFTER_NS;
	while ((count = readahead_next(ahead, &events))) {
		session_feed(&replay->session, events, count);
		if (replay->session.analysis->is_cut && !replay->stopped_early)
			error = trace_file_status(replay->file, problem);
		replay->stopped_early = replay->session.analysis->is_cut;
		if (!analysis_wants_more(replay->session.analysis))
			break;
		if (clock_now_ns() >= replay->next_progress_ns) {
			readahead_wait(ahead);
			handle_signals_and_progress(replay);
			replay->next_progress_ns = clock_now_ns() + PROGRESS_EVERY_NS;
		}
	}
	readahead_stop(ahead);
	return replay->stopped_early ? error : trace_file_status(replay->file, problem);
}

/* The snapshot may be set even on failure: it then holds what was intact. */
static int analyse(const struct options *options, struct input *input, json_t **snapshot)
{
	struct replay replay = { .options = options };
	struct problem problem;
	int error = trace_file_open(&replay.file, input, &problem);
	int stream_error = 0;

	if (!error) {
		struct options part = *options;
		bool asked;

		part.analysis.to_ns = known_or_zero(options->to_ns);
		session_init(&replay.session, &part, trace_file_info(replay.file)->kernel);
		error = feed_all(&replay, &problem);
		clear_progress(&replay);
		session_end(&replay.session);
		asked = signals_take().snapshot;
		if (error != -ENOMSG)
			*snapshot = take_snapshot(&replay, error ? problem.text : NULL, !error,
						  asked ? SNAPSHOT_WHOLE : final_detail(options));
		if (!error &&
		    outcome_check_selection(replay.session.analysis, *snapshot, &problem)) {
			error = -ENOMSG;
			json_decref(*snapshot);
			*snapshot = NULL;
		}
		if (*snapshot && asked)
			reports_snapshot(*snapshot, options);
		if (*snapshot && *trace_file_info(replay.file)->warning)
			say("%s: %s", input->name, trace_file_info(replay.file)->warning);
		if (*snapshot && *replay.bad_lines_note)
			say("%s: %s", input->name, replay.bad_lines_note);
		stream_error = session_exit(&replay.session, *snapshot);
		trace_file_close(replay.file);
	}
	if (error)
		say("%s: %s", input->name, problem.text);
	return error ? error : stream_error;
}

static int analyse_with_host(const struct options *options, struct input *input, json_t **snapshot)
{
	struct options joined = *options;
	int error = 0;

	if (options->host_trace)
		error = host_trace_load(&joined.analysis.host_trace, options, input);
	if (!error)
		error = analyse(&joined, input, snapshot);
	host_trace_free(joined.analysis.host_trace);
	return error;
}

static int load(const struct options *options, struct input *input, json_t **snapshot)
{
	struct problem problem;
	int error;

	if (options->paths[PATH_PERFETTO] || options->paths[PATH_COMMANDS] || options->host_trace)
		error = problem_set(&problem, -EINVAL,
				    "a snapshot has no events for --perfetto, --commands or "
				    "--host-trace; give a recording (--record makes one)");
	else
		error = snapshot_load(snapshot, input, &problem);
	if (!error && signals_take().snapshot)
		reports_snapshot(*snapshot, options);
	if (!error && options->analysis_option)
		say("--%s has no effect on a saved snapshot; give the recording to analyse it anew",
		    options->analysis_option);
	if (error)
		say("%s: %s", input->name, problem.text);
	return error;
}

static bool show(const struct options *options, json_t *snapshot)
{
	bool failed = reports_final(snapshot, options, false);

	failed |= reports_final(snapshot, options, true) != 0;
	if (!options->stdout_taken && !(options->browse && run_browse(options, snapshot)))
		failed |= reports_text(snapshot, options, false) != 0;
	return !failed;
}

enum exit_status run_file(const struct options *options)
{
	json_t *snapshot = NULL;
	enum exit_status status;
	struct problem problem;
	struct input input;
	bool failed;

	if (paths_check(options))
		return STATUS_FAILED;
	if (input_open(&input, options->inputs[0], &problem)) {
		say("%s: %s", input.name, problem.text);
		input_close(&input);
		return STATUS_FAILED;
	}
	failed = snapshot_sniff(&input) ? load(options, &input, &snapshot) :
					  analyse_with_host(options, &input, &snapshot);
	input_close(&input);
	failed |= snapshot && !show(options, snapshot);
	status = outcome_status(options, snapshot, failed);
	json_decref(snapshot);
	return status;
}
