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

/* It must not move afterwards. */
void session_init(struct session *session, const struct options *options, const char *kernel);
void session_feed(struct session *session, const struct event *events, size_t count);
/* Passes on what the streams hold. */
void session_flush(struct session *session);
/* No more events will come. */
void session_end(struct session *session);
/* As stream_finish(). */
int session_exit(struct session *session, bool keep);

/* The status for a run that made @snapshot, and whose other work @failed or not. */
enum exit_status session_status(const struct options *options, const json_t *snapshot, bool failed);
