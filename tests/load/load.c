/* Work whose contents are known in advance, for the guest tests and the fixtures. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "shared/util.h"
#include "tests/load/jobs/jobs.h"
#include "tests/load/number.h"

static const struct job {
	const char *name;
	void (*run)(const struct job_input *input);
	int required;
	/* Defaults follow the required numbers; a job takes as many as are not 0 here. */
	unsigned int defaults[JOB_MAX_NUMBERS];
	const char *usage;
} jobs[] = {
	{ "flip", job_flip, 1, { 0, 14 }, "N [PAUSE_MS=14]: page flips, each with a cursor move" },
	{ "upload", job_upload, 1, { 0, 256 }, "N [SIDE=256]: texture uploads, each awaited (3D)" },
	{ "readback", job_readback, 1, { 0, 256 }, "N [SIDE=256]: readbacks, each awaited (3D)" },
	{ "burst", job_burst, 1, { 0, 256 }, "N [SIDE=256]: uploads with no wait between (3D)" },
	{ "hoard", job_hoard, 1, { 0, 256 }, "N [SIDE=256]: textures, held for 2 s (3D)" },
	{ "buffers", job_buffers, 1, { 0, 256 }, "N [SIDE=256]: dumb buffers, all at once" },
	{ "reject", job_reject, 1, { 0 }, "N: dumb buffers too large for the host (2D)" },
	{ "leak", job_leak, 1, { 0, 50, 64 }, "N [PER_S=50] [SIDE=64]: buffers, kept until exit" },
	{ "churn",
	  job_churn,
	  1,
	  { 0, 200, 64 },
	  "N [PER_S=200] [SIDE=64]: buffers, freed at once" },
	{ "hog", job_hog, 3, { 0 }, "BUSY_MS PERIOD_MS SECONDS: a real-time 'hog' on every CPU" },
	{ "forks", job_forks, 1, { 0 }, "N: processes that exit at once" },
	{ "threads", job_threads, 1, { 0 }, "N: threads that exit at once" },
	{ "names", job_names, 1, { 0 }, "N: eight tasks with hostile names, each running N times" },
};

static int usage(void)
{
	fputs("Usage: load [--card /dev/dri/cardN] [--name TASK_NAME] JOB NUMBER...\n"
	      "An N of 0 means for ever. Pixels take 4 bytes.\n",
	      stderr);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		fprintf(stderr, "  %-8s %s\n", jobs[i].name, jobs[i].usage);
	return 2;
}

static int run(const struct job *job, struct job_input *input, int count, char **numbers)
{
	if (count < job->required || count > JOB_MAX_NUMBERS ||
	    (count > job->required && !job->defaults[count - 1]))
		return usage();
	for (int i = 0; i < JOB_MAX_NUMBERS; i++)
		input->number[i] = i < count ? number_parse(numbers[i]) : job->defaults[i];
	job->run(input);
	return 0;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "card", required_argument, NULL, 'c' },
		{ "name", required_argument, NULL, 'n' },
		{ 0 },
	};
	struct job_input input = { .card = "/dev/dri/card0" };
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 'c')
			input.card = optarg;
		else if (option == 'n')
			job_take_name(optarg);
		else
			return usage();
	}
	for (size_t i = 0; optind < argc && i < ARRAY_SIZE(jobs); i++)
		if (strcmp(argv[optind], jobs[i].name) == 0)
			return run(&jobs[i], &input, argc - optind - 1, argv + optind + 1);
	return usage();
}
