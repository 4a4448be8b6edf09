/* Feeds ordered events to the trackers and the rules. One thread; it touches no clock or file. */
#pragma once

#include "analyzer/hitches/hitches.h"
#include "analyzer/rules/rules.h"

/* For outputs that stream. Any callback may be NULL; what it gets is valid only during the call. */
struct analysis_listener {
	void (*event)(void *context, const struct event *event);
	/* After each queue and response event. */
	void (*step)(void *context, const struct gpu_step *step);
	/* Once for each command: when it is answered, is given up, or is still open at the end. */
	void (*command)(void *context, const struct command *command);
	/* When a finding becomes active, and when a lasting one ends. */
	void (*finding)(void *context, const struct finding *finding);
	/* When a hitch or the trace has ended; again if a freeze that seemed over went on. */
	void (*hitch)(void *context, const struct hitch *hitch);
	void *context;
};

struct analysis_config {
	uint64_t window_ns;
	uint64_t from_ns; /* report only on what happens this long after the start, or later */
	struct focus focus;
	size_t top;
	struct rules_config rules;
	struct host_trace *host_trace; /* or NULL; it must outlive the analysis */
};

struct analysis {
	struct trackers trackers;
	struct hitches hitches;
	struct rules rules;
	struct analysis_listener listener;
	uint64_t skip_ns; /* config.from_ns */
	uint64_t next_tick_ns, next_slot_ns, next_stop_ns;
	bool finished;
};

struct analysis *analysis_new(const struct analysis_config *config,
			      const struct analysis_listener *listener);
void analysis_free(struct analysis *analysis);

/* Times must not fall. */
void analysis_feed(struct analysis *analysis, const struct event *events, size_t count);
/* No more events will come. Snapshots can still be taken. */
void analysis_finish(struct analysis *analysis);
