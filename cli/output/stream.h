/* An output file that grows as events arrive: --commands or --perfetto. */
#pragma once

#include <stdatomic.h>

#include "cli/output/file.h"
#include "cli/output/worker.h"
#include "shared/sink.h"

struct stream {
	const char *path;
	/* Live, the file is this thread's; otherwise NULL, and writes block. */
	struct io_worker *io_worker;
	struct output_file file;
	bool opened;
	atomic_int error;
	struct stream_chunk *chunk;
	uint64_t dropped_chunks;
};

/* A live one appears at @path at once; any other with its first full chunk, or when it is finished.
 */
void stream_init(struct stream *stream, const char *path, bool live);
struct sink stream_sink(struct stream *stream);
void stream_flush(struct stream *stream);
/* Has a live one's thread write the rest and close the file, which on NFS waits for the server. */
void stream_end(struct stream *stream);
/* Waits for the writes. 0 if they all happened; it has said why not. Without @keep, what it still
 * holds is discarded. */
int stream_finish(struct stream *stream, bool keep);
