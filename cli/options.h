/* The command line. */
#pragma once

#include "analyzer/analysis.h"

enum exit_status {
	STATUS_DONE,
	STATUS_FAILED,
	STATUS_USAGE,
	STATUS_FOUND
};

enum mode {
	MODE_FILE,
	MODE_LIVE,
	MODE_COMPARE,
	MODE_LIST_RULES,
	MODE_HELP,
	MODE_VERSION
};

/* Paths are NULL if not given, and point into argv. */
struct options {
	enum mode mode;
	const char *inputs[2];
	char **command; /* NULL, or ends with NULL */

	uint64_t interval_ns, duration_ns; /* no duration is 0 */
	uint64_t buffer_bytes; /* for each CPU; 0 to choose */
	struct analysis_config analysis;
	const char *analysis_option; /* one that was given, and that a saved snapshot is past */
	bool fails_on;
	enum severity fail_on;
	double tolerance_percent;
	bool plain, quiet, browse, no_probe, no_sched, no_uring;

	const char *snapshot, *json, *html, *prometheus;
	const char *perfetto, *commands, *record, *flight;
	bool stdout_taken; /* by one of the above */
	bool snapshot_is_directory; /* as it was at the start, so that it is never a file in its
				       place */
};

/* 0, or -EINVAL. Also turns on the --metatrace tags. */
int options_parse(struct options *options, int argc, char **argv, struct problem *problem);
extern const char options_help[];
