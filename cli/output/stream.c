#include "cli/output/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/say.h"
#include "shared/memory.h"

#define CHUNK_BYTES (64 * KIB)
#define QUEUED_MAX_BYTES (16 * MIB)

struct stream_chunk {
	struct job job;
	struct stream *stream;
	size_t size, room;
	char data[];
};

/* After a failure the file may end inside a record, so nothing more can follow. */
static void write_chunk(struct job *job)
{
	struct stream_chunk *chunk = (struct stream_chunk *)job;
	struct stream *stream = chunk->stream;
	struct problem problem;
	int error = 0;

	if (stream->error)
		return;
	if (!stream->opened) {
		stream->opened = true;
		error = output_open(&stream->file, stream->path, OUTPUT_PRIVATE, &problem);
		if (!error)
			error = output_publish(&stream->file, &problem);
	}
	if (!error)
		error = output_write(&stream->file, chunk->data, chunk->size, &problem);
	stream->error = error;
	if (error && error != -EPIPE)
		say("%s", problem.text);
}

static void start_chunk(struct stream *stream, size_t room)
{
	stream->chunk = memory_resize(NULL, 1, sizeof(*stream->chunk) + room);
	*stream->chunk = (struct stream_chunk){ { NULL, room, write_chunk }, stream, 0, room };
}

void stream_flush(struct stream *stream)
{
	struct stream_chunk *chunk = stream->chunk;

	if (!chunk)
		return;
	stream->chunk = NULL;
	if (!stream->io_worker)
		write_chunk(&chunk->job);
	else if (io_worker_submit(stream->io_worker, &chunk->job))
		return;
	else if (!stream->dropped_chunks++)
		say("%s is not keeping up, so it will have gaps; choose a faster disk or reader",
		    stream->path);
	free(chunk);
}

void stream_init(struct stream *stream, const char *path, bool live)
{
	*stream = (struct stream){ .path = path, .file.fd = -1 };
	start_chunk(stream, CHUNK_BYTES);
	if (live) {
		stream->io_worker = io_worker_new("vgpumon-stream", QUEUED_MAX_BYTES);
		stream_flush(stream);
	}
}

static void append(void *context, const void *data, size_t size)
{
	struct stream *stream = context;

	if (stream->chunk && size > stream->chunk->room - stream->chunk->size)
		stream_flush(stream);
	if (!stream->chunk)
		start_chunk(stream, MAX(size, CHUNK_BYTES));
	memcpy(stream->chunk->data + stream->chunk->size, data, size);
	stream->chunk->size += size;
}

struct sink stream_sink(struct stream *stream)
{
	return (struct sink){ append, stream };
}

/* A network file system may report a failed write only now. */
static void close_stream(struct stream *stream)
{
	int error = output_close(&stream->file);
	struct problem problem;

	if (!error || stream->error)
		return;
	stream->error = output_problem(stream->path, error, &problem);
	say("%s", problem.text);
}

static void close_file(struct job *job)
{
	close_stream(((struct stream_chunk *)job)->stream);
}

void stream_end(struct stream *stream)
{
	struct stream_chunk *last;

	if (!stream->io_worker)
		return;
	stream_flush(stream);
	last = memory_zeroed(1, sizeof(*last));
	*last = (struct stream_chunk){ .job.run = close_file, .stream = stream };
	io_worker_submit(stream->io_worker, &last->job);
}

int stream_finish(struct stream *stream, bool keep)
{
	if (!stream->path)
		return 0;
	if (keep)
		stream_flush(stream);
	free(stream->chunk);
	io_worker_free(stream->io_worker);
	close_stream(stream);
	if (stream->dropped_chunks)
		return -ENOBUFS;
	return stream->error == -EPIPE ? 0 : stream->error;
}
