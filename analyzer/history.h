/*
 * One queue's or scanout's figures over time, for graphs, in fixed memory: the whole run in steps
 * that double as it goes on, and the last two minutes by the second. Times count from the start.
 */
#pragma once

#include "shared/util.h"

#define HISTORY_WHOLE_STEPS 240
#define HISTORY_RECENT_STEPS 120
#define HISTORY_HEAT_ROWS 20

enum history_kind {
	HISTORY_WHOLE,
	HISTORY_RECENT
};

struct history_series {
	uint64_t count, sum_ns, max_ns;
	uint32_t heat[HISTORY_HEAT_ROWS];
};

struct history_step {
	struct history_series series[2]; /* unfenced and fenced; frames use the first */
	uint64_t queued, depth_max, host_ns, guest_ns, late;
};

/* All zeros is an empty one. */
struct history {
	struct history_step *whole, *recent;
	uint64_t whole_step_ns, last_second;
};

/* What to add at one moment. */
struct history_sample {
	unsigned int series;
	uint64_t value_ns; /* UNKNOWN: none */
	uint64_t queued, depth, host_ns, guest_ns, late;
};

/* The steps that a graph drawn at some moment has, the same for every history. */
struct history_axis {
	enum history_kind kind;
	uint64_t step_ns, first, steps;
};

/* @elapsed_ns is timeline_counted_ns(). If that is UNKNOWN, the sample is dropped. */
void history_add(struct history *history, uint64_t elapsed_ns, const struct history_sample *sample);
struct history_axis history_axis(enum history_kind kind, uint64_t elapsed_ns);
struct history_step history_read(const struct history *history, const struct history_axis *axis,
				 uint64_t index);
void history_clear(struct history *history);
