/* An analysis with the outputs that stream from it: what live and file runs have in common. */
#pragma once

#include "analyzer/snapshot/snapshot.h"
#include "cli/options.h"
#include "cli/output/stream.h"

#define SESSION_BATCH 256

struct session {
	struct analysis *analysis;
	struct stream commands, perfetto_stream;
	struct perfetto *perfetto;
	int64_t metatrace_offset_ns;
	bool live;

	/* The caller may set these, to hear of findings as analysis_listener does. */
	void (*finding)(void *context, const struct finding *finding);
	void *context;
};

/* @session must stay at the same address afterwards. */
void session_init(struct session *session, const struct options *options, const char *kernel);
void session_feed(struct session *session, const struct event *events, size_t count);
/* Writes out what --commands and --perfetto have buffered. */
void session_flush(struct session *session);
/* No more events will come. */
void session_end(struct session *session);
/* Frees it. @keep and the result are those of stream_finish(). */
int session_exit(struct session *session, bool keep);

/* Fails if --from or --process selected nothing for the final @snapshot. */
int session_check_selection(const struct session *session, const json_t *snapshot,
			    struct problem *problem);
/* The exit status: a failure if @failed, or else whether @snapshot trips --fail-on. */
enum exit_status session_status(const struct options *options, const json_t *snapshot, bool failed);
