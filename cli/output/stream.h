/* An output file that grows as events arrive: --commands or --perfetto. */
#pragma once

#include <stdatomic.h>

#include "cli/output/file.h"
#include "cli/output/worker.h"
#include "shared/sink.h"

struct stream {
	const char *path;
	/* In a live run, the thread that owns the file. Otherwise NULL, and writes block. */
	struct io_worker *io_worker;
	struct output_file file;
	bool opened;
	atomic_int error;
	struct stream_chunk *chunk;
	uint64_t dropped_chunks;
};

/* If @live, the file is created at once; otherwise with the first full chunk, or at the end. */
void stream_init(struct stream *stream, const char *path, bool live);
struct sink stream_sink(struct stream *stream);
void stream_flush(struct stream *stream);
/* Has the worker write the rest and close the file, since close() can block on NFS. */
void stream_end(struct stream *stream);
/* Waits for the writes, and drops the buffer unless @keep. An error has already been printed. */
int stream_finish(struct stream *stream, bool keep);
