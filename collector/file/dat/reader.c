/* A trace.dat as a stream of events. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/file/dat/choice.h"
#include "collector/file/dat/pages.h"
#include "collector/file/reader.h"
#include "collector/schema.h"
#include "shared/descriptor.h"
#include "shared/memory.h"

struct dat_file {
	struct trace_file_info *info;
	FILE *spool;
	struct dat_input input;
	struct dat_index index;
	struct dat_choice choice;
	struct dat_pages pages;
	const char *names; /* the saved task names that are still to be given */
	struct event first; /* held back until they have been */
	bool holding, ended;
};

/* The tables of a trace.dat point backwards and forwards, so one on a pipe has to be kept. */
static int spool(struct dat_file *file, int fd, const void *head, size_t head_size)
{
	const char *directory = secure_getenv("TMPDIR");
	char block[64 * KIB], path[PATH_MAX];
	ssize_t got;
	int kept;

	snprintf(path, sizeof(path), "%s/vgpumon-XXXXXX",
		 directory && *directory ? directory : P_tmpdir);
	kept = mkostemp(path, O_CLOEXEC);
	if (kept < 0)
		return -errno;
	unlink(path);
	file->spool = memory_check(fdopen(kept, "w+"));
	file->input.fd = kept;
	file->input.size = fwrite(head, 1, head_size, file->spool);
	while ((got = descriptor_read(fd, block, sizeof(block))) > 0) {
		if (fwrite(block, 1, (size_t)got, file->spool) != (size_t)got)
			return -errno;
		file->input.size += (size_t)got;
	}
	return fflush(file->spool) ? -errno : (int)got;
}

static int open_input(struct dat_file *file, int fd, const void *head, size_t head_size,
		      struct problem *problem)
{
	off_t at = lseek(fd, 0, SEEK_CUR);
	struct stat status;
	int error;

	if (at >= (off_t)head_size && !fstat(fd, &status) && S_ISREG(status.st_mode)) {
		file->input.fd = fd;
		file->input.base = (uint64_t)at - head_size;
		file->input.size = excess((uint64_t)status.st_size, file->input.base);
		return 0;
	}
	error = spool(file, fd, head, head_size);
	if (error)
		return problem_set(
			problem, error,
			"cannot copy the trace.dat from the pipe to a temporary file: %s; "
			"name the file itself, or set TMPDIR to a directory with room",
			strerror(-error));
	return 0;
}

static int dat_open(void **state, int fd, const void *head, size_t head_size,
		    struct trace_file_info *info, struct problem *problem)
{
	struct dat_file *file = *state = memory_zeroed(1, sizeof(*file));
	int error = open_input(file, fd, head, head_size, problem);

	if (!error)
		error = dat_index_init(&file->index, &file->input, problem);
	if (!error)
		error = dat_choose(&file->choice, &file->index, problem);
	if (error)
		return error;
	file->info = info;
	dat_pages_init(&file->pages, &file->index, file->choice.kinds);
	file->names = file->index.cmdlines ? file->index.cmdlines : "";
	file->holding = dat_pages_read(&file->pages, &file->first, 1);
	info->bytes = file->pages.bytes;
	snprintf(info->kernel, sizeof(info->kernel), "%s", file->index.kernel);
	trace_reader_warn(info, "%s", file->choice.warning);
	return 0;
}

static bool next_name(struct dat_file *file, struct event *event)
{
	while (*file->names) {
		const char *line = file->names, *end = strchrnul(line, '\n');
		char *name = NULL;
		long tid = *line >= '1' && *line <= '9' ? strtol(line, &name, 10) : 0;

		file->names = end + (*end == '\n');
		if (!tid || tid > INT32_MAX || *name++ != ' ' || !strncmp(name, "<...>", 5))
			continue;
		*event = file->first;
		schema_begin(event, EVENT_THREAD, 0);
		event->derived = true;
		event->task.tid = (int32_t)tid;
		memcpy(event->task.name, name, MIN((size_t)(end - name), TASK_NAME_SIZE - 1));
		return true;
	}
	return false;
}

/* A page that is full has no room for its count, and with overwrite off no page says anything. */
static void compare_losses(struct dat_file *file)
{
	uint64_t placed = file->info->counters.lost_events;

	if (file->choice.with_data == 1 && !file->input.damaged && file->index.kernel_lost > placed)
		trace_reader_warn(file->info,
				  "the kernel's statistics count %" PRIu64
				  " lost events, of which the pages "
				  "account for %" PRIu64
				  "; record with a larger buffer (trace-cmd record -b)",
				  file->index.kernel_lost, placed);
}

static size_t dat_read(void *state, struct event *events, size_t room)
{
	struct dat_file *file = state;
	size_t count = 0;

	while (file->holding && count < room) {
		file->holding = next_name(file, &events[count]);
		if (!file->holding)
			events[count] = file->first;
		count++;
	}
	count += dat_pages_read(&file->pages, events + count, room - count);
	file->info->counters = *merge_counters(file->pages.merge);
	file->info->bytes_read = file->pages.bytes_read;
	if (!count && room && !file->ended) {
		file->ended = true;
		compare_losses(file);
	}
	return count;
}

static int dat_verdict(const void *state, struct problem *problem)
{
	const struct dat_file *file = state;

	if (file->input.damaged)
		return problem_set(problem, -EBADMSG,
				   "%s; only the intact part was read, so copy or record it again "
				   "for the rest",
				   file->input.damage.text);
	if (file->index.unclosed)
		return problem_set(
			problem, -EBADMSG,
			"the recording was not closed as whole: vgpumon is still writing it, was "
			"killed, or could not write everything; all that reached the disk was "
			"read");
	return 0;
}

static void dat_close(void *state)
{
	struct dat_file *file = state;

	dat_pages_exit(&file->pages);
	dat_index_exit(&file->index);
	dat_input_exit(&file->input);
	if (file->spool)
		fclose(file->spool);
	free(file);
}

const struct trace_reader dat_reader = { dat_open, dat_read, dat_verdict, dat_close };
