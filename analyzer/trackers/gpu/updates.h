/* Turns queue and response events into commands, and finds the owner of each. */
#pragma once

#include "analyzer/trackers/gpu/gpu.h"

/* The result of one queue or response event, for the rules and the exports. */
struct gpu_update {
	struct device *device;
	struct queue *queue;
	struct command command;
	uint32_t depth_before, parked_before;
	bool was_trusted; /* pairing_replies_trusted(), before this event */
	uint64_t previous_event_ns, previous_reply_ns, full_since_ns; /* before this event */
	struct lifetime_fault fault;
	bool paired, is_frame;
	struct frame frame;
};

/* Each is false if the event was ignored. An unpaired reply's command has only its reply code. */
bool gpu_queued(struct gpu *gpu, const struct event *event, struct gpu_update *update);
bool gpu_replied(struct gpu *gpu, const struct event *event, struct gpu_update *update);
