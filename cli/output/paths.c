#include "cli/output/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/snapshot/file.h"
#include "cli/output/file.h"
#include "cli/say.h"
#include "collector/file/dat/format.h"
#include "collector/file/perfetto/layouts.h"
#include "collector/file/perfetto/packets.h"
#include "collector/file/trace_file.h"
#include "shared/clock.h"

/* Found by paths_check(), before there is a second thread. */
static bool is_stream[PATH_COUNT];

char *paths_stamped(const char *directory, const char *stem, const char *suffix)
{
	uint64_t now_ns = clock_ns(CLOCK_REALTIME);
	time_t seconds = (time_t)(now_ns / NS_PER_S);
	bool has_slash = directory[strlen(directory) - 1] == '/';
	char stamp[32];
	struct tm local;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&seconds, &local));
	return memory_printf("%s%s%s-%s.%03d%s", directory, has_slash ? "" : "/", stem, stamp,
			     (int)(now_ns % NS_PER_S / NS_PER_MS), suffix);
}

char *paths_snapshot(const struct options *options)
{
	const char *path = options->paths[PATH_SNAPSHOT] ? options->paths[PATH_SNAPSHOT] : ".";

	if (options->snapshot_is_directory)
		return paths_stamped(path, "vgpumon", ".json");
	return memory_check(strdup(path));
}

static bool overwrites(const char *name, const char *path)
{
	struct stat input, output;

	return name && !(strcmp(name, "-") ? stat(name, &input) : fstat(STDIN_FILENO, &input)) &&
	       S_ISREG(input.st_mode) && !lstat(path, &output) && input.st_dev == output.st_dev &&
	       input.st_ino == output.st_ino;
}

/* Whether a reader finds an event in it. */
static bool holds_events(struct input *input)
{
	struct trace_file *file;
	struct problem unused;
	struct event event;
	bool found = !trace_file_open(&file, input, &unused) && trace_file_read(file, &event, 1);

	trace_file_close(file);
	return found;
}

static int take_first_sequence(void *sequence, const struct perfetto_packet *packet,
			       struct problem *problem)
{
	*(uint32_t *)sequence = packet->sequence;
	return -ECANCELED;
}

static bool is_export(struct input *input)
{
	struct problem unused;
	uint32_t sequence = 0;

	perfetto_read_packets(input, take_first_sequence, &sequence, &unused);
	return sequence == PERFETTO_OWN_SEQUENCE;
}

/* The words for what @input holds, if @output must not take its place; or NULL. */
static const char *judge_contents(struct input *input, enum output_path output)
{
	if (snapshot_sniff(input))
		return output != PATH_JSON && output != PATH_SNAPSHOT &&
				       memmem(input->head, input->head_size, SNAPSHOT_FORMAT,
					      strlen(SNAPSHOT_FORMAT)) ?
			       "a snapshot" :
			       NULL;
	if (input_starts_with(input, DAT_MAGIC))
		return output == PATH_RECORD && !input->packed ? NULL : "a recording";
	if (perfetto_sniff(input))
		return output == PATH_PERFETTO && is_export(input) ? NULL : "a recording";
	return holds_events(input) ? "a recording" : NULL;
}

/*
 * An output may replace an earlier one of its kind, but nothing else that vgpumon reads: that may
 * be the only evidence of a fault, and "--html *.dat" is easily typed.
 */
static const char *find_evidence(const char *path, enum output_path output)
{
	const char *what = NULL;
	struct problem unused;
	struct input input;
	struct stat status;
	int fd;

	if (output_is_stream(path) || lstat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return errno == EACCES ? "a file that you may not read" : NULL;
	if (!input_open_fd(&input, fd, path, &unused))
		what = judge_contents(&input, output);
	input_close(&input);
	close(fd);
	return what;
}

static int check_path(const struct options *options, enum output_path output, const char *path)
{
	struct problem problem;
	int error = output_check(path, &problem);
	const char *what = NULL;

	if (overwrites(options->inputs[0], path) || overwrites(options->host_trace, path))
		what = "the input";
	else if (!error)
		what = find_evidence(path, output);
	if (what)
		error = problem_set(&problem, -EEXIST,
				    "%s is %s, and would be overwritten; choose another path, or "
				    "remove it first",
				    path, what);
	if (error)
		say("%s", problem.text);
	return error;
}

int paths_check(const struct options *options)
{
	char *snapshot = paths_snapshot(options);
	int error = 0;

	for (int i = 0; !error && i < PATH_FLIGHT; i++) {
		const char *path = i == PATH_SNAPSHOT ? snapshot : options->paths[i];

		if (!options->paths[i])
			continue;
		error = check_path(options, i, path);
		is_stream[i] = output_is_stream(path);
	}
	free(snapshot);
	return error;
}

bool paths_is_stream(enum output_path path)
{
	return is_stream[path];
}
