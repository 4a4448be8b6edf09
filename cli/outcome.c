#include "cli/outcome.h"

#include <errno.h>

#include "analyzer/report/model/value.h"
#include "shared/text.h"

int outcome_check_selection(const struct analysis *analysis, const json_t *snapshot,
			    struct problem *problem)
{
	const struct trackers *trackers = &analysis->trackers;
	const json_t *queue;
	size_t i;

	if (!timeline_is_counting(&trackers->timeline))
		return problem_set(problem, -ERANGE,
				   "it ends after %s, before --from; give an earlier time",
				   text_duration(timeline_elapsed_ns(&trackers->timeline)).s);
	if (!focus_is_set(&trackers->tasks.focus) || value_amount(snapshot, "hitches.count") > 0 ||
	    value_length(snapshot, "total.sched.processes"))
		return 0;
	json_array_foreach(value_at(snapshot, "total.queues"), i, queue)
		if (value_length(queue, "processes"))
			return 0;
	return problem_set(problem, -ESRCH,
			   "no process that ran matches --process; the report without it lists "
			   "their names and PIDs");
}

enum exit_status outcome_status(const struct options *options, const json_t *snapshot, bool failed)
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
