#include "cli/live/recorder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/output/file.h"
#include "cli/say.h"
#include "collector/file/dat/writer.h"
#include "collector/pages/kept_page.h"
#include "shared/memory.h"

#define BATCH_BYTES MIB
#define QUEUED_MAX_BYTES (32 * MIB)

struct recorder {
	struct page_layout layout;
	struct io_worker *io_worker;
	unsigned int streams;

	/* The draining thread's. */
	struct kept_pages batch;
	uint64_t *skipped; /* for each stream, events dropped since the last batch; or NULL */
	uint64_t dropped, dropped_batches;

	/* The writing thread's. */
	struct output_file file;
	struct dat_writer *writer;
	void *page;
	uint64_t unwritten;
	int error;
};

struct recorder_job {
	struct job job;
	struct recorder *recorder;
	struct kept_pages pages;
	struct catalog *catalog;
	uint64_t *skipped;
	bool durably, whole;
};

int recorder_open(struct recorder **opened, const char *path, const struct catalog *catalog,
		  unsigned int streams, const char *kernel, struct problem *problem)
{
	struct recorder *recorder = memory_zeroed(1, sizeof(*recorder));
	int error = output_open(&recorder->file, path, OUTPUT_PRIVATE, problem);

	if (!error) {
		error = dat_writer_open(&recorder->writer, recorder->file.fd, catalog, streams,
					kernel);
		if (error)
			output_problem(path, error, problem);
	}
	if (!error)
		error = output_publish(&recorder->file, problem);
	if (error) {
		if (recorder->writer)
			dat_writer_close(recorder->writer, false);
		output_close(&recorder->file);
		free(recorder);
		return error;
	}
	recorder->layout = *catalog_layout(catalog);
	recorder->streams = streams;
	recorder->page = memory_zeroed(1, recorder->layout.size);
	recorder->io_worker = io_worker_new("vgpumon-record", QUEUED_MAX_BYTES);
	*opened = recorder;
	return 0;
}

static void note_error(struct recorder *recorder, int error)
{
	struct problem problem;

	if (!error || recorder->error)
		return;
	recorder->error = output_problem(recorder->file.path, error, &problem);
	say("%s. Monitoring goes on, and the recording will have a gap", problem.text);
}

static void write_batch(struct job *job)
{
	struct recorder_job *work = (struct recorder_job *)job;
	struct recorder *recorder = work->recorder;

	for (unsigned int stream = 0; work->skipped && stream < recorder->streams; stream++)
		dat_writer_skip(recorder->writer, stream, work->skipped[stream]);
	free(work->skipped);
	for (; work->pages.first; kept_pages_drop_first(&work->pages)) {
		kept_page_expand(work->pages.first, &recorder->layout, recorder->page);
		note_error(recorder, dat_writer_add(recorder->writer, work->pages.first->stream,
						    recorder->page));
	}
	note_error(recorder, dat_writer_flush(recorder->writer));
	if (work->durably)
		note_error(recorder, output_sync(&recorder->file));
}

static void write_catalog(struct job *job)
{
	struct recorder_job *work = (struct recorder_job *)job;

	note_error(work->recorder, dat_writer_set_catalog(work->recorder->writer, work->catalog));
	catalog_free(work->catalog);
}

/* A gap at the very end has no later page to be marked on, so such a file must not look whole. */
static void write_end(struct job *job)
{
	struct recorder_job *work = (struct recorder_job *)job;
	struct recorder *recorder = work->recorder;

	recorder->unwritten = dat_writer_dropped(recorder->writer);
	note_error(recorder, dat_writer_close(recorder->writer, work->whole && !recorder->error));
	note_error(recorder, output_sync(&recorder->file));
}

static bool submit(struct recorder *recorder, struct recorder_job work)
{
	struct recorder_job *job;

	if (!io_worker_has_room(recorder->io_worker, work.job.weight))
		return false;
	job = memory_zeroed(1, sizeof(*job));
	*job = work;
	job->recorder = recorder;
	return io_worker_submit(recorder->io_worker, &job->job);
}

static void drop_batch(struct recorder *recorder)
{
	if (!recorder->dropped_batches++)
		say("the disk is not keeping up, so the recording will have a gap; record to a "
		    "faster one, or use --no-sched");
	if (!recorder->skipped)
		recorder->skipped = memory_zeroed(recorder->streams, sizeof(uint64_t));
	for (; recorder->batch.first; kept_pages_drop_first(&recorder->batch)) {
		const struct kept_page *kept = recorder->batch.first;

		recorder->dropped += page_count_as_lost(&recorder->layout, kept->data,
							&recorder->skipped[kept->stream]);
	}
}

void recorder_flush(struct recorder *recorder, bool durably)
{
	struct recorder_job work = { .job = { NULL, recorder->batch.bytes, write_batch },
				     .pages = recorder->batch,
				     .skipped = recorder->skipped,
				     .durably = durably };

	if (!recorder->batch.first)
		return;
	if (submit(recorder, work))
		recorder->skipped = NULL;
	else
		drop_batch(recorder);
	recorder->batch = (struct kept_pages){ 0 };
}

void recorder_add(struct recorder *recorder, unsigned int stream, const void *page)
{
	kept_pages_add(&recorder->batch, &recorder->layout, stream, page);
	if (recorder->batch.bytes >= BATCH_BYTES)
		recorder_flush(recorder, false);
}

void recorder_set_catalog(struct recorder *recorder, const struct catalog *catalog)
{
	submit(recorder,
	       (struct recorder_job){ .job.run = write_catalog, .catalog = catalog_copy(catalog) });
}

void recorder_end(struct recorder *recorder)
{
	submit(recorder, (struct recorder_job){ .job.run = write_batch,
						.pages = recorder->batch,
						.skipped = recorder->skipped });
	submit(recorder,
	       (struct recorder_job){ .job.run = write_end, .whole = !recorder->skipped });
}

struct io_worker *recorder_io_worker(const struct recorder *recorder)
{
	return recorder->io_worker;
}

int recorder_free(struct recorder *recorder)
{
	int error;

	io_worker_free(recorder->io_worker);
	error = recorder->dropped_batches ? -ENOBUFS : recorder->error;
	if (error && recorder->dropped + recorder->unwritten)
		say("%s lacks %" PRIu64 " events", recorder->file.path,
		    recorder->dropped + recorder->unwritten);
	output_close(&recorder->file);
	free(recorder->page);
	free(recorder);
	return error;
}

uint64_t recorder_dropped_batches(const struct recorder *recorder)
{
	return recorder->dropped_batches;
}
