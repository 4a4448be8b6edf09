/* vgpumon's own cost, for health.self. */
#pragma once

#include <jansson.h>

#include "collector/live/live.h"

struct self {
	int status_fd; /* open until the process ends */
	uint64_t start_ns, start_cpu_ns, start_wakeups;
	uint64_t lag_ns, lag_max_ns;
};

/* Costs count from here, so that they leave out the one-time cost of setting up. */
void self_start(struct self *self);
void self_note_round(struct self *self, uint64_t due_ns, uint64_t ended_ns);
json_t *self_describe(const struct self *self, const struct live *live, uint64_t dropped_outputs);
