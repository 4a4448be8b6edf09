#include "collector/file/trace_file.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/file/dat/format.h"
#include "collector/file/perfetto/packets.h"
#include "shared/memory.h"
#include "shared/unpack.h"

struct trace_file {
	const struct trace_reader *reader;
	const struct input *input;
	void *state;
	struct trace_file_info info;
};

/* Files that hold a trace, or are taken for one, and what to do with each. */
static const struct {
	size_t offset;
	const char *magic, *what, *remedy;
} unreadable[] = {
	{ 0, "BZh", "compressed with bzip2", "read it with 'bzcat FILE | vgpumon -'" },
	{ 0, "\x04\x22\x4d\x18", "compressed with lz4", "read it with 'lz4cat FILE | vgpumon -'" },
	{ 0, "PK\3\4", "a zip archive", "read it with 'unzip -p FILE | vgpumon -'" },
	{ 0, "7z\xbc\xaf", "a 7-Zip archive", "read it with '7z x -so FILE | vgpumon -'" },
	{ 257, "ustar", "a tar archive", "read it with 'tar -xOf FILE | vgpumon -'" },
	{ 0, "\xff\xfe", "UTF-16 text",
	  "read it with 'iconv -f UTF-16 -t UTF-8 FILE | vgpumon -'" },
	{ 0, "\xfe\xff", "UTF-16 text",
	  "read it with 'iconv -f UTF-16 -t UTF-8 FILE | vgpumon -'" },
	{ 0, "PERFILE2", "a perf.data", "read it with 'perf script --ns -i FILE | vgpumon -'" },
	{ 0, "TRACE:\nx\x9c", "the output of 'atrace -z'", "record it again without -z" },
	{ 0, "capturing trace... done\nTRACE:\nx\x9c", "the output of 'atrace -z'",
	  "record it again without -z" },
	{ 0, "\x89PNG", "a picture", "give the trace itself" },
	{ 0, "\xff\xd8\xff", "a picture", "give the trace itself" },
	{ 0, "%PDF-", "a PDF document", "give the trace itself" },
	{ 0, "{\\rtf", "rich text (RTF)", "save it as plain text" },
};

static int check_readable(const struct input *input, struct problem *problem)
{
	if (unpack_format(input->head, input->head_size))
		return problem_set(problem, -ENOTSUP,
				   "the file was compressed twice; unpack it once first");
	for (size_t i = 0; i < ARRAY_SIZE(unreadable); i++) {
		size_t offset = unreadable[i].offset, size = strlen(unreadable[i].magic);

		if (input->head_size >= offset + size &&
		    !memcmp(input->head + offset, unreadable[i].magic, size))
			return problem_set(problem, -ENOTSUP, "the file is %s; %s",
					   unreadable[i].what, unreadable[i].remedy);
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
	int error = check_readable(input, problem);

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
