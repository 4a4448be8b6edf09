#include "cli/host_trace.h"

#include <errno.h>

#include "cli/say.h"
#include "cli/session.h"
#include "collector/file/trace_file.h"
#include "collector/host/log.h"

static void on_update(void *trace, const struct gpu_update *update)
{
	/* A reply to no known command has no type. */
	if (update->command.type)
		host_trace_add_recorded(trace, &update->command);
}

/* The analysis pairs each command with its reply, and finds its owner. */
static int read_recording(struct host_trace *trace, const struct options *options,
			  struct input *recording, struct problem *problem)
{
	const struct analysis_listener listener = { .update = on_update, .context = trace };
	struct event events[SESSION_BATCH];
	struct analysis *analysis;
	struct trace_file *file;
	int error = input_spool(recording, problem);
	size_t count;

	if (!error)
		error = trace_file_open(&file, recording, problem);
	if (error)
		return error;
	analysis = analysis_new(&options->analysis, &listener);
	while ((count = trace_file_read(file, events, ARRAY_SIZE(events))))
		analysis_feed(analysis, events, count);
	analysis_free(analysis);
	/* Damage is for the second pass to report. */
	error = trace_file_status(file, problem) == -ENOMSG ? -ENOMSG : 0;
	trace_file_close(file);
	input_rewind(recording);
	return error;
}

int host_trace_load(struct host_trace **trace, const struct options *options,
		    struct input *recording)
{
	struct problem problem;
	struct input log;
	int error;

	*trace = host_trace_new(options->host_trace);
	error = read_recording(*trace, options, recording, &problem);
	if (error) {
		say("%s: %s", recording->name, problem.text);
		return error;
	}
	error = input_open(&log, options->host_trace, &problem);
	if (!error)
		error = trace_file_check_wrapping(&log, "RECORDING --host-trace -", &problem);
	if (!error)
		error = host_log_read(&log, host_trace_add_logged, *trace, &problem);
	if (!error)
		error = host_trace_match(*trace, &problem);
	if (error)
		say("%s: %s", log.name, problem.text);
	input_close(&log);
	return error;
}
