/* An analysis with the files that grow with it: what live and file runs have in common. */
#pragma once

#include "analyzer/snapshot/snapshot.h"
#include "cli/options.h"
#include "cli/output/growing_file.h"

#define SESSION_BATCH 256

struct session {
	struct analysis *analysis;
	struct growing_file commands, trace; /* of --commands, and of --perfetto */
	/* The two halves of --perfetto: the events, and the tracks of what was found in them. */
	struct perfetto_writer *events;
	struct perfetto *perfetto;
	bool skipped_events; /* the last event was before --from */
	int64_t metatrace_offset_ns;
	bool live;

	/* The caller may set these, which are called as those of analysis_listener are. */
	void (*finding)(void *context, const struct finding *finding);
	void (*stacks_wanted)(void *context, const struct hitch *hitch);
	void (*sleeper)(void *context, int32_t tid);
	void *context;
};

/* @session must stay at the same address afterwards. */
void session_init(struct session *session, const struct options *options, const char *kernel);
void session_feed(struct session *session, const struct event *events, size_t count);
/* Writes out what --commands and --perfetto have buffered. */
void session_flush(struct session *session);
/* No more events will come. */
void session_end(struct session *session);
/* Frees it. @keep and the result are those of growing_finish(). */
int session_exit(struct session *session, bool keep);
