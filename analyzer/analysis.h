/* Feeds ordered events to the trackers and the rules. One thread; it touches no clock or file. */
#pragma once

#include "analyzer/hitches/hitches.h"
#include "analyzer/rules/rules.h"
#include "analyzer/stacks/store.h"

/* For outputs that stream. Any callback may be NULL; what it gets is valid only during the call. */
struct analysis_listener {
	void (*event)(void *context, const struct event *event);
	/* After each queue and response event. */
	void (*update)(void *context, const struct gpu_update *update);
	/* Once for each command: when it is answered, is given up, or is still open at the end. */
	void (*command)(void *context, const struct command *command);
	/* When a finding becomes active, and when a lasting one ends. */
	void (*finding)(void *context, const struct finding *finding);
	/* Once for each hitch, when it is settled. */
	void (*hitch)(void *context, const struct hitch *hitch);
	/* Once for each press, when it is answered, or given up with a @lag_ns of UNKNOWN. */
	void (*press)(void *context, uint64_t time_ns, uint64_t lag_ns);
	/* When a gap ends that may be a hitch; once a second during a freeze or a low rate. */
	void (*stacks_wanted)(void *context, const struct hitch *hitch);
	/* At each tick, for a sleeping thread that a frame is overdue from. Is it on a mutex? */
	void (*sleeper)(void *context, int32_t tid);
	void *context;
};

struct analysis_config {
	uint64_t window_ns;
	uint64_t from_ns; /* report only on what happens this long after the start, or later */
	uint64_t to_ns; /* and no later than this; 0 for no limit */
	struct focus focus;
	size_t top;
	struct rules_config rules;
	struct host_trace *host_trace; /* or NULL; it must outlive the analysis */
};

struct analysis {
	struct trackers trackers;
	struct hitches hitches;
	struct rules rules;
	struct stacks stacks;
	struct analysis_listener listener;
	uint64_t skip_ns, to_ns; /* config.from_ns and to_ns */
	/* With to_ns, a second analysis that reads on, to judge the gaps that are open there. */
	struct analysis *ahead;
	bool is_cut; /* it has reached to_ns */
	bool hitches_changed; /* since the findings were last derived from them */
	uint64_t next_tick_ns, next_slot_ns, next_stop_ns;
};

struct analysis *analysis_new(const struct analysis_config *config,
			      const struct analysis_listener *listener);
void analysis_free(struct analysis *analysis);

/* Times must not fall. */
void analysis_feed(struct analysis *analysis, const struct event *events, size_t count);
/* False once the events after config.to_ns can change nothing more. */
bool analysis_wants_more(const struct analysis *analysis);
/* No more events will come. Snapshots can still be taken. */
void analysis_finish(struct analysis *analysis);
