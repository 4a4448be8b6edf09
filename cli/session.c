#include "cli/session.h"

#include <stdlib.h>

#include "analyzer/export/perfetto.h"
#include "collector/file/perfetto/writer.h"
#include "shared/metatrace.h"

static bool is_past_from(const struct session *session)
{
	return timeline_is_counting(&session->analysis->trackers.timeline);
}

static void on_event(void *context, const struct event *event)
{
	struct session *session = context;
	const struct trackers *trackers = &session->analysis->trackers;

	if (!is_past_from(session)) {
		perfetto_writer_carry(session->events, event, trackers->timeline.from_ns);
		session->skipped_events = true;
		return;
	}
	/* The events that told which process a thread belongs to were among those skipped. */
	for (const struct task *task = trackers->tasks.living; session->skipped_events && task;
	     task = task->next) {
		struct event thread = task_as_event(task, event->time_ns);

		perfetto_writer_add(session->events, &thread);
	}
	session->skipped_events = false;
	perfetto_writer_add(session->events, event);
	if (event->kind == EVENT_LOSS || event->kind == EVENT_GAP)
		perfetto_loss(session->perfetto, event);
}

static void on_update(void *context, const struct gpu_update *update)
{
	struct session *session = context;

	if (is_past_from(session))
		perfetto_update(session->perfetto, update);
}

static void on_hitch(void *context, const struct hitch *hitch)
{
	perfetto_hitch(((struct session *)context)->perfetto, hitch);
}

static void on_press(void *context, uint64_t time_ns, uint64_t lag_ns)
{
	perfetto_press(((struct session *)context)->perfetto, time_ns, lag_ns);
}

static void write_line(struct session *session, const struct command *command)
{
	json_t *row = snapshot_command(command, &session->analysis->trackers.timeline);
	char *line = memory_check(json_dumps(row, JSON_COMPACT | JSON_REAL_PRECISION(9)));
	struct sink sink = growing_sink(&session->commands);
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

static void on_stacks_wanted(void *context, const struct hitch *hitch)
{
	struct session *session = context;

	if (session->stacks_wanted)
		session->stacks_wanted(session->context, hitch);
}

static void on_sleeper(void *context, int32_t tid)
{
	struct session *session = context;

	if (session->sleeper)
		session->sleeper(session->context, tid);
}

void session_init(struct session *session, const struct options *options, const char *kernel)
{
	struct analysis_listener listener = {
		.event = options->paths[PATH_PERFETTO] ? on_event : NULL,
		.update = options->paths[PATH_PERFETTO] ? on_update : NULL,
		.hitch = options->paths[PATH_PERFETTO] ? on_hitch : NULL,
		.press = options->paths[PATH_PERFETTO] ? on_press : NULL,
		.command = on_command,
		.finding = on_finding,
		.stacks_wanted = on_stacks_wanted,
		.sleeper = on_sleeper,
		.context = session
	};

	*session = (struct session){ .analysis = analysis_new(&options->analysis, &listener),
				     .live = options->mode == MODE_LIVE };
	if (options->paths[PATH_COMMANDS])
		growing_init(&session->commands, options->paths[PATH_COMMANDS], session->live);
	if (options->paths[PATH_PERFETTO]) {
		growing_init(&session->trace, options->paths[PATH_PERFETTO], session->live);
		session->events = perfetto_writer_new(growing_sink(&session->trace), kernel);
		session->perfetto = perfetto_new(growing_sink(&session->trace), session->analysis);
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
		perfetto_writer_flush(session->events);
	growing_flush(&session->trace);
	growing_flush(&session->commands);
}

void session_end(struct session *session)
{
	analysis_finish(session->analysis);
	if (session->perfetto) {
		export_metatrace(session);
		perfetto_writer_finish(session->events);
		perfetto_finish(session->perfetto);
		session->perfetto = NULL;
	}
	growing_end(&session->trace);
	growing_end(&session->commands);
}

int session_exit(struct session *session, bool keep)
{
	int commands = growing_finish(&session->commands, keep);
	int perfetto = growing_finish(&session->trace, keep);

	analysis_free(session->analysis);
	return commands ? commands : perfetto;
}
