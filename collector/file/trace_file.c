#include "collector/file/trace_file.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/file/dat/format.h"
#include "shared/memory.h"

struct trace_file {
	const struct trace_reader *reader;
	void *state;
	struct trace_file_info info;
};

/* What people do to a trace before they send it. */
static const struct {
	const char *magic, *what, *remedy;
} wrappers[] = {
	{ "\x1f\x8b", "compressed with gzip", "zcat FILE | vgpumon -" },
	{ "\x28\xb5\x2f\xfd", "compressed with zstd", "zstdcat FILE | vgpumon -" },
	{ "\3757zXZ", "compressed with xz", "xzcat FILE | vgpumon -" },
	{ "BZh", "compressed with bzip2", "bzcat FILE | vgpumon -" },
	{ "PK\3\4", "a zip archive", "unzip -p FILE | vgpumon -" },
	{ "\xff\xfe", "UTF-16 text", "iconv -f UTF-16 -t UTF-8 FILE | vgpumon -" },
	{ "\xfe\xff", "UTF-16 text", "iconv -f UTF-16 -t UTF-8 FILE | vgpumon -" },
};

int trace_file_open(struct trace_file **file, struct input *input, struct problem *problem)
{
	struct trace_file *opened;
	int error;

	*file = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
		if (input_starts_with(input, wrappers[i].magic))
			return problem_set(problem, -ENOTSUP, "the file is %s; read it with '%s'",
					   wrappers[i].what, wrappers[i].remedy);
	opened = memory_zeroed(1, sizeof(*opened));
	opened->reader = input_starts_with(input, DAT_MAGIC) ? &dat_reader : &text_reader;
	error = opened->reader->open(&opened->state, input, &opened->info, problem);
	if (error)
		trace_file_close(opened);
	else
		*file = opened;
	return error;
}

void trace_file_close(struct trace_file *file)
{
	if (!file)
		return;
	file->reader->close(file->state);
	free(file);
}

size_t trace_file_read(struct trace_file *file, struct event *events, size_t room)
{
	return file->reader->read(file->state, events, room);
}

int trace_file_status(const struct trace_file *file, struct problem *problem)
{
	return file->reader->status(file->state, problem);
}

const struct trace_file_info *trace_file_info(struct trace_file *file)
{
	return &file->info;
}
