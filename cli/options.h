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

enum report_length {
	LENGTH_DEFAULT, /* brief on a terminal, and otherwise full */
	LENGTH_BRIEF,
	LENGTH_FULL
};

/* The options that name an output. Those before PATH_RECORD may be "-", for standard output. */
enum output_path {
	PATH_JSON,
	PATH_HTML,
	PATH_PROMETHEUS,
	PATH_PERFETTO,
	PATH_COMMANDS,
	PATH_RECORD,
	PATH_SNAPSHOT,
	PATH_FLIGHT,
	PATH_COUNT
};

/* Strings are NULL if not given, and point into argv. */
struct options {
	enum mode mode;
	const char *inputs[2], *host_trace;
	char **command; /* what follows "--", ending with NULL */

	uint64_t interval_ns, duration_ns; /* a duration of 0 means no limit */
	uint64_t to_ns; /* how much of a file to read, by --to and --duration; UNKNOWN for all */
	uint64_t buffer_bytes; /* for each CPU; 0 lets the collector choose */
	struct analysis_config analysis;
	const char *analysis_option; /* the name of a given option that needs events to act on */
	bool fails_on;
	enum severity fail_on;
	double tolerance_percent;
	enum report_length length;
	bool plain, quiet, browse, no_probe, no_sched, no_stacks, no_input, no_uring;

	const char *paths[PATH_COUNT];
	bool stdout_taken; /* one of the paths is "-" */
	bool snapshot_is_directory; /* decided once, so a removed directory never becomes a file */
};

/* 0, or -EINVAL. Also turns on the --metatrace tags. */
int options_parse(struct options *options, int argc, char **argv, struct problem *problem);
extern const char options_help[];
