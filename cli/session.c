#include "cli/session.h"

#include <errno.h>
#include <stdlib.h>

#include "analyzer/export/perfetto.h"
#include "analyzer/report/model/value.h"
#include "shared/metatrace.h"
#include "shared/text.h"

static bool is_past_from(const struct session *session)
{
	return timeline_is_counting(&session->analysis->trackers.timeline);
}

static void on_event(void *context, const struct event *event)
{
	struct session *session = context;

	if (is_past_from(session))
		perfetto_event(session->perfetto, event);
}

static void on_step(void *context, const struct gpu_step *step)
{
	struct session *session = context;

	if (is_past_from(session))
		perfetto_step(session->perfetto, step);
}

static void on_hitch(void *context, const struct hitch *hitch)
{
	perfetto_hitch(((struct session *)context)->perfetto, hitch);
}

static void write_line(struct session *session, const struct command *command)
{
	json_t *row = snapshot_command(command, &session->analysis->trackers.timeline);
	char *line = memory_check(json_dumps(row, JSON_COMPACT | JSON_REAL_PRECISION(9)));
	struct sink sink = stream_sink(&session->commands);
	size_t length = strlen(line);

	line[length] = '\n';
	sink.write(sink.context, line, length + 1);
	free(line);
	json_decref(row);
}

static void on_command(void *context, const struct command *command)
{
	struct session *session = context;

	if (!is_past_from(session))
		return;
	/* A timeline keeps every program's commands, since they share the queue. */
	if (session->commands.path &&
	    tasks_in_focus(&session->analysis->trackers.tasks, command->owner))
		write_line(session, command);
	if (session->perfetto)
		perfetto_command(session->perfetto, command);
}

static void on_finding(void *context, const struct finding *finding)
{
	struct session *session = context;

	if (session->perfetto && is_past_from(session))
		perfetto_finding(session->perfetto, finding);
	if (session->finding)
		session->finding(session->context, finding);
}

void session_init(struct session *session, const struct options *options, const char *kernel)
{
	struct analysis_listener listener = {
		.event = options->paths[PATH_PERFETTO] ? on_event : NULL,
		.step = options->paths[PATH_PERFETTO] ? on_step : NULL,
		.hitch = options->paths[PATH_PERFETTO] ? on_hitch : NULL,
		.command = on_command,
		.finding = on_finding,
		.context = session
	};

	*session = (struct session){ .analysis = analysis_new(&options->analysis, &listener),
				     .live = options->mode == MODE_LIVE };
	if (options->paths[PATH_COMMANDS])
		stream_init(&session->commands, options->paths[PATH_COMMANDS], session->live);
	if (options->paths[PATH_PERFETTO]) {
		stream_init(&session->perfetto_stream, options->paths[PATH_PERFETTO],
			    session->live);
		session->perfetto = perfetto_new(stream_sink(&session->perfetto_stream),
						 &session->analysis->trackers, kernel);
	}
}

static void export_metatrace(struct session *session)
{
	struct metatrace_record discarded[64];

	if (session->perfetto)
		perfetto_metatrace(session->perfetto, session->metatrace_offset_ns);
	/* With no export the ring must still be emptied, or it would count overruns. */
	while (!session->perfetto && metatrace_take(discarded, ARRAY_SIZE(discarded)))
		continue;
}

void session_feed(struct session *session, const struct event *events, size_t count)
{
	/* A file has its own clock, so shift the metatrace to begin at its first event. */
	if (count && !session->live && !session->analysis->trackers.timeline.started)
		session->metatrace_offset_ns = (int64_t)(events[0].time_ns - metatrace_enabled_ns);
	analysis_feed(session->analysis, events, count);
	if (unlikely(metatrace_enabled))
		export_metatrace(session);
}

void session_flush(struct session *session)
{
	if (session->perfetto)
		perfetto_flush(session->perfetto);
	stream_flush(&session->perfetto_stream);
	stream_flush(&session->commands);
}

void session_end(struct session *session)
{
	analysis_finish(session->analysis);
	if (session->perfetto) {
		export_metatrace(session);
		perfetto_finish(session->perfetto);
		session->perfetto = NULL;
	}
	stream_end(&session->perfetto_stream);
	stream_end(&session->commands);
}

int session_exit(struct session *session, bool keep)
{
	int commands = stream_finish(&session->commands, keep);
	int perfetto = stream_finish(&session->perfetto_stream, keep);

	analysis_free(session->analysis);
	return commands ? commands : perfetto;
}

int session_check_selection(const struct session *session, const json_t *snapshot,
			    struct problem *problem)
{
	const struct trackers *trackers = &session->analysis->trackers;
	const json_t *queue;
	size_t i;

	if (!is_past_from(session))
		return problem_set(problem, -ERANGE,
				   "it ends after %s, before --from; give an earlier time",
				   text_duration(timeline_elapsed_ns(&trackers->timeline)).s);
	if (!focus_is_set(&trackers->tasks.focus) ||
	    value_length(snapshot, "total.sched.processes"))
		return 0;
	json_array_foreach(value_at(snapshot, "total.queues"), i, queue)
		if (value_length(queue, "processes"))
			return 0;
	return problem_set(problem, -ESRCH,
			   "no process that ran matches --process; the report without it lists "
			   "their names and PIDs");
}

enum exit_status session_status(const struct options *options, const json_t *snapshot, bool failed)
{
	const json_t *finding;
	size_t index;

	if (failed)
		return STATUS_FAILED;
	json_array_foreach(json_object_get(snapshot, "findings"), index, finding) {
		const char *name = json_string_value(json_object_get(finding, "severity"));

		for (int severity = options->fail_on;
		     options->fails_on && name && severity <= SEVERITY_ERROR; severity++)
			if (!strcmp(name, severity_name(severity)))
				return STATUS_FOUND;
	}
	return STATUS_DONE;
}
