/* vgpumon --compare OLD NEW */
#include <errno.h>

#include "analyzer/report/compare/compare.h"
#include "analyzer/snapshot/file.h"
#include "cli/output/file.h"
#include "cli/output/reports.h"
#include "cli/run.h"
#include "cli/say.h"

static json_t *load(const char *path)
{
	json_t *snapshot = NULL;
	struct problem problem;
	struct input input;
	int error = input_open(&input, path, &problem);

	if (!error && !snapshot_sniff(&input))
		error = problem_set(&problem, -EINVAL,
				    "not a snapshot; make one of a recording with vgpumon --json "
				    "OUT.json FILE");
	if (!error)
		error = snapshot_load(&snapshot, &input, &problem);
	if (error)
		say("%s: %s", input.name, problem.text);
	input_close(&input);
	return snapshot;
}

enum exit_status run_compare(const struct options *options)
{
	json_t *before = load(options->inputs[0]),
	       *after = before ? load(options->inputs[1]) : NULL;
	struct text_style style = reports_style(options, false);
	enum exit_status status = STATUS_FAILED;
	struct problem problem;

	if (after) {
		enum compare_result result =
			report_compare(stdout, before, after, options->tolerance_percent, &style);

		if (fflush(stdout) && output_problem("-", -errno, &problem) != -EPIPE)
			say("%s", problem.text);
		else if (result == COMPARE_NOTHING_IN_COMMON)
			say("the two snapshots have nothing in common to compare; run the same "
			    "load in both");
		else
			status = result == COMPARE_REGRESSED ? STATUS_FOUND : STATUS_DONE;
	}
	json_decref(before);
	json_decref(after);
	return status;
}
