/* When a live run samples stacks and which it asks for: it joins the analysis to the watcher. */
#pragma once

#include "analyzer/analysis.h"
#include "collector/live/live.h"
#include "collector/stacks/helper.h"

#define PROFILER_THREADS 256

struct profiler {
	struct live *live;
	const struct analysis *analysis;
	struct helper helper; /* until the watcher takes it over */
	struct watcher *watcher; /* NULL if stacks are off */
	const char *reason; /* why nothing is sampled, or "" */
	bool reads_processes, can_sample;

	uint64_t burst_ns, flow_ns, sample_until_ns;
	unsigned int quick_bursts;
	uint64_t slow_frame_ns, slow_unwound_ns, slow_every_ns;
	uint64_t searched_ns, delivered_ns;
	/* Indexed by a hash of the tid, so that nothing is asked twice. */
	struct profiled_thread {
		int32_t tid;
		uint64_t unwound_until_ns, slept_ns;
	} threads[PROFILER_THREADS];
};

/* Before any thread starts, and while there is little memory to copy. @profiler starts zeroed. */
void profiler_prepare(struct profiler *profiler, bool wanted);
/* After live_start(). It adds the fact that says whether stacks are sampled. */
void profiler_start(struct profiler *profiler, struct live *live, const struct analysis *analysis);
void profiler_exit(struct profiler *profiler);

/* Takes a round's events. */
void profiler_note(struct profiler *profiler, const struct event *events, size_t count);
/* These two are the callbacks of an analysis_listener. */
void profiler_want_stacks(struct profiler *profiler, const struct hitch *hitch);
void profiler_ask_about_sleeper(struct profiler *profiler, int32_t tid);
/* Between rounds: adds the facts that are ready. */
void profiler_add_facts(struct profiler *profiler);
/* Asks for the facts that the next round needs. */
void profiler_end_round(struct profiler *profiler);
/* Whether stacks are on their way into the findings, and @since_ns is less than 2 s ago. */
bool profiler_is_worth_waiting(struct profiler *profiler, uint64_t since_ns);
/* Adds the stacks that have been asked for as they come, for at most that long. */
void profiler_wait(struct profiler *profiler);
