/* Pauses of the whole VM: silences on every CPU, at a time when one of them had work to do. */
#pragma once

#include "analyzer/trackers/gpu/gpu.h"

#define PAUSES_KEPT 8

struct pause_limits {
	uint64_t min_ns; /* no shorter silence is a pause */
	uint64_t late_ns; /* the collector's timer was this late, whatever else is known */
	uint64_t after_ns; /* in a trace with no such timer, the silence was this long */
};

/* All zeros is an empty one. */
struct pauses {
	struct pause {
		uint64_t since_ns, until_ns;
	} ring[PAUSES_KEPT];
	uint64_t count;
	uint64_t heartbeat_ns; /* the last */
};

/* Is the silence that @event ends a pause? If so, it is added. */
bool pauses_check(struct pauses *pauses, const struct gpu *gpu, const struct pause_limits *limits,
		  const struct event *event);

/* The last pause for 0, the one before it for 1, and so on; NULL past those that are kept. */
static inline const struct pause *pauses_back(const struct pauses *pauses, unsigned int back)
{
	if (back >= MIN(pauses->count, PAUSES_KEPT))
		return NULL;
	return &pauses->ring[(pauses->count - 1 - back) % PAUSES_KEPT];
}
