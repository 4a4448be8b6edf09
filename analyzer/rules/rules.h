/*
 * Runs the rules. They are driven by events and by ticks of the trace's own time, not by
 * snapshots, so a replay finds what the live run did, however often either reported.
 */
#pragma once

#include "analyzer/rules/config.h"

#define RULES_TICK_NS (100 * NS_PER_MS)

/* The latest stall, pause or loss, which takes the blame for whatever was slow during it. */
struct disruption {
	uint64_t until_ns;
	struct finding_key cause;
};

struct rules {
	struct rules_config config;
	struct trackers *trackers;
	struct hitches *hitches;
	struct finding *findings;
	struct finding hidden; /* stands in for one that --process leaves out */
	/* Occurrences: of the evicted findings, and all so far, which are never taken back. */
	uint64_t evicted[RULE_COUNT][SEVERITY_ERROR + 1], totals[RULE_COUNT][SEVERITY_ERROR + 1];
	struct meter *meters;
	struct disruption stalls[GPU_DEVICES_MAX + 1]; /* indexed by device, like gpu.stuck */
	struct disruption pause_or_loss;
	/* The last low frame rate that the trace could not tell from one by choice. */
	struct {
		uint64_t time_ns;
		char text[192];
	} slow_doubt;

	/* Gets each finding as it becomes active, and each RULE_STATE one again as it ends. */
	void (*announce)(void *context, const struct finding *finding);
	void *context;
};

void rules_exit(struct rules *rules);

/* For --from: forgets the findings so far, and announces again the faults that are going on. */
void rules_restart(struct rules *rules);
void rules_tick(struct rules *rules);
void rules_queued(struct rules *rules, const struct gpu_update *update);
void rules_replied(struct rules *rules, const struct gpu_update *update);
void rules_waited(struct rules *rules, const struct cpu_wait *wait);
void rules_paused(struct rules *rules, uint64_t length_ns);
void rules_stored(struct rules *rules, const struct hitch *hitch);
/* Brings the findings that sum up hitches up to date. */
void rules_derive(struct rules *rules);
void rules_slow(struct rules *rules, const struct slow_frames *slow, const struct hitch *frame);
/* Takes LOSS, GAP, and a HEARTBEAT that brings a count. */
void rules_lost(struct rules *rules, const struct event *event);

/* The latest stall of @device, or of any if that is -1. All zeros if there was none. */
const struct disruption *rules_last_stall(const struct rules *rules, int32_t device);
/* A finding that the host of @device had stopped answering at or after @since_ns; or NULL. */
struct finding *rules_host_hang(const struct rules *rules, int32_t device, uint64_t since_ns);

/* A hang that is going on matters more than a longer one that is over. */
static inline const struct described_occurrence *
rules_shown_occurrence(const struct finding *finding)
{
	bool lasts = finding->active && rule_table[finding->key.rule]->nature == RULE_STATE;

	return lasts ? &finding->latest : &finding->worst;
}

/* Is it on, and has the trace had what it needs, with no hole since @since_ns? */
bool rules_can_check(const struct rules *rules, enum rule_id id, uint64_t since_ns);
