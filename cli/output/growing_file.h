/* An output file that grows as events arrive: --commands or --perfetto. */
#pragma once

#include <stdatomic.h>

#include "cli/output/file.h"
#include "cli/output/worker.h"
#include "shared/io/sink.h"

struct growing_file {
	const char *path;
	/* In a live run, the thread that owns the file. Otherwise NULL, and writes block. */
	struct io_worker *io_worker;
	struct output_file file;
	bool opened;
	atomic_int error;
	struct growing_chunk *chunk;
	uint64_t dropped_chunks;
};

/* If @live, the file is created at once; otherwise with the first full chunk, or at the end. */
void growing_init(struct growing_file *growing, const char *path, bool live);
struct sink growing_sink(struct growing_file *growing);
void growing_flush(struct growing_file *growing);
/* Has the worker write the rest and close the file, since close() can block on NFS. */
void growing_end(struct growing_file *growing);
/* Waits for the writes, and drops the buffer unless @keep. An error has already been printed. */
int growing_finish(struct growing_file *growing, bool keep);
