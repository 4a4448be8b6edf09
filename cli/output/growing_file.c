#include "cli/output/growing_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/say.h"
#include "shared/memory.h"

#define CHUNK_BYTES (64 * KIB)
#define QUEUED_MAX_BYTES (16 * MIB)

struct growing_chunk {
	struct job job;
	struct growing_file *growing;
	size_t size, room;
	char data[];
};

/* After a failure the file may end inside a record, so nothing more can follow. */
static void write_chunk(struct job *job)
{
	struct growing_chunk *chunk = (struct growing_chunk *)job;
	struct growing_file *growing = chunk->growing;
	struct problem problem;
	int error = 0;

	if (growing->error)
		return;
	if (!growing->opened) {
		growing->opened = true;
		error = output_open(&growing->file, growing->path, OUTPUT_PRIVATE, &problem);
		if (!error)
			error = output_publish(&growing->file, &problem);
	}
	if (!error)
		error = output_write(&growing->file, chunk->data, chunk->size, &problem);
	growing->error = error;
	if (error && error != -EPIPE)
		say("%s", problem.text);
}

static void start_chunk(struct growing_file *growing, size_t room)
{
	growing->chunk = memory_resize(NULL, 1, sizeof(*growing->chunk) + room);
	*growing->chunk = (struct growing_chunk){ { NULL, room, write_chunk }, growing, 0, room };
}

void growing_flush(struct growing_file *growing)
{
	struct growing_chunk *chunk = growing->chunk;

	if (!chunk)
		return;
	growing->chunk = NULL;
	if (!growing->io_worker)
		write_chunk(&chunk->job);
	else if (io_worker_submit(growing->io_worker, &chunk->job))
		return;
	else if (!growing->dropped_chunks++)
		say("%s is not keeping up, so it will have gaps; choose a faster disk or reader",
		    growing->path);
	free(chunk);
}

void growing_init(struct growing_file *growing, const char *path, bool live)
{
	*growing = (struct growing_file){ .path = path, .file.fd = -1 };
	start_chunk(growing, CHUNK_BYTES);
	if (live) {
		growing->io_worker = io_worker_new("vgpumon-append", QUEUED_MAX_BYTES);
		growing_flush(growing);
	}
}

static void append(void *context, const void *data, size_t size)
{
	struct growing_file *growing = context;

	if (growing->chunk && size > growing->chunk->room - growing->chunk->size)
		growing_flush(growing);
	if (!growing->chunk)
		start_chunk(growing, MAX(size, CHUNK_BYTES));
	memcpy(growing->chunk->data + growing->chunk->size, data, size);
	growing->chunk->size += size;
}

struct sink growing_sink(struct growing_file *growing)
{
	return (struct sink){ append, growing };
}

/* A network file system may report a failed write only now. */
static void close_file(struct growing_file *growing)
{
	int error = output_close(&growing->file);
	struct problem problem;

	if (!error || growing->error)
		return;
	growing->error = output_problem(growing->path, error, &problem);
	say("%s", problem.text);
}

static void run_close(struct job *job)
{
	close_file(((struct growing_chunk *)job)->growing);
}

void growing_end(struct growing_file *growing)
{
	struct growing_chunk *last;

	if (!growing->io_worker)
		return;
	growing_flush(growing);
	last = memory_zeroed(1, sizeof(*last));
	*last = (struct growing_chunk){ .job.run = run_close, .growing = growing };
	io_worker_submit(growing->io_worker, &last->job);
}

int growing_finish(struct growing_file *growing, bool keep)
{
	if (!growing->path)
		return 0;
	if (keep)
		growing_flush(growing);
	free(growing->chunk);
	io_worker_free(growing->io_worker);
	close_file(growing);
	if (growing->dropped_chunks)
		return -ENOBUFS;
	return growing->error == -EPIPE ? 0 : growing->error;
}
