#include "collector/file/trace_file.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/file/dat/format.h"
#include "collector/file/perfetto/packets.h"
#include "shared/io/unpack.h"
#include "shared/memory.h"

struct trace_file {
	const struct trace_reader *reader;
	const struct input *input;
	void *state;
	struct trace_file_info info;
};

/* Files that hold a trace, or are taken for one. Each has a command that prints it, or a remedy. */
static const struct {
	size_t offset;
	const char *magic, *what, *command, *remedy;
} unreadable[] = {
	{ 0, "BZh", "compressed with bzip2", "bzcat", NULL },
	{ 0, "\x04\x22\x4d\x18", "compressed with lz4", "lz4cat", NULL },
	{ 0, "PK\3\4", "a zip archive", "unzip -p", NULL },
	{ 0, "7z\xbc\xaf", "a 7-Zip archive", "7z x -so", NULL },
	{ 257, "ustar", "a tar archive", "tar -xOf", NULL },
	{ 0, "PERFILE2", "a perf.data", "perf script --ns -i", NULL },
	{ 0, "TRACE:\nx\x9c", "the output of 'atrace -z'", NULL, "record it again without -z" },
	{ 0, "capturing trace... done\nTRACE:\nx\x9c", "the output of 'atrace -z'", NULL,
	  "record it again without -z" },
	{ 0, "\x89PNG", "a picture", NULL, "give the trace itself" },
	{ 0, "\xff\xd8\xff", "a picture", NULL, "give the trace itself" },
	{ 0, "%PDF-", "a PDF document", NULL, "give the trace itself" },
	{ 0, "{\\rtf", "rich text (RTF)", NULL, "save it as plain text" },
};

int trace_file_check_wrapping(const struct input *input, const char *arguments,
			      struct problem *problem)
{
	if (unpack_format(input->head, input->head_size))
		return problem_set(problem, -ENOTSUP,
				   "the file was compressed twice; unpack it once first");
	for (size_t i = 0; i < ARRAY_SIZE(unreadable); i++) {
		size_t offset = unreadable[i].offset, size = strlen(unreadable[i].magic);

		if (input->head_size < offset + size ||
		    memcmp(input->head + offset, unreadable[i].magic, size) != 0)
			continue;
		if (unreadable[i].remedy)
			return problem_set(problem, -ENOTSUP, "the file is %s; %s",
					   unreadable[i].what, unreadable[i].remedy);
		return problem_set(problem, -ENOTSUP,
				   "the file is %s; read it with '%s FILE | vgpumon %s'",
				   unreadable[i].what, unreadable[i].command, arguments);
	}
	return 0;
}

static const struct trace_reader *choose_reader(const struct input *input)
{
	if (input_starts_with(input, DAT_MAGIC))
		return &dat_reader;
	return perfetto_sniff(input) ? &perfetto_reader : &text_reader;
}

int trace_file_open(struct trace_file **file, struct input *input, struct problem *problem)
{
	int error = trace_file_check_wrapping(input, "-", problem);

	*file = NULL;
	if (error)
		return error;
	*file = memory_zeroed(1, sizeof(**file));
	(*file)->input = input;
	(*file)->reader = choose_reader(input);
	error = (*file)->reader->open(&(*file)->state, input, &(*file)->info, problem);
	if (!error)
		return 0;
	if (input->error)
		*problem = input->problem;
	trace_file_close(*file);
	*file = NULL;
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
	int error = file->reader->status(file->state, problem);

	/* Whatever the reader made of an input that ended early, this is the cause. */
	if (!file->input->error)
		return error;
	*problem = file->input->problem;
	return error == -ENOMSG || file->input->error == -EFBIG ? -ENOMSG : -EBADMSG;
}

const struct trace_file_info *trace_file_info(struct trace_file *file)
{
	return &file->info;
}
