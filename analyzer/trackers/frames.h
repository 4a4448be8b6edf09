/* One device's scanouts, and the frames that the host has accepted for each. */
#pragma once

#include "analyzer/history.h"
#include "analyzer/trackers/body.h"
#include "analyzer/trackers/command.h"
#include "analyzer/trackers/sched.h"

#define FRAMES_RECENT 15

struct frame_figures {
	struct histogram frame_ns;
	uint64_t frames, late;
};

extern const struct rolling_shape frame_shape;

struct scanout {
	int32_t id; /* -1 until a command names it */
	bool resource_known;
	uint32_t resource; /* 0: off */
	struct rectangle rectangle;
	struct who owner;
	uint64_t flush_queued_ns, frame_ns; /* the last of each */
	uint64_t command_delay_ns, cpu_delay_ns; /* the owner's, since the last frame */
	uint64_t intervals_ns[FRAMES_RECENT], interval_count;
	struct rolling figures;
	struct history history;
};

/* All zeros is a new one. */
struct frames {
	struct scanout scanouts[GPU_SCANOUTS];
	unsigned int count;
};

struct frame {
	int32_t device, index; /* the index is among the device's scanouts, and never changes */
	int32_t scanout; /* its id, or -1 */
	uint64_t time_ns;
	uint64_t interval_ns; /* UNKNOWN after idleness, a loss or a pause */
	bool late;
	struct who owner;
};

/* Sets command->scanout. */
void frames_queued(struct frames *frames, struct command *command, const struct body *body);
/* True if it was a frame, and filled @frame. */
bool frames_answered(struct frames *frames, const struct timeline *timeline,
		     const struct command *command, struct frame *frame);
void frames_waited(struct frames *frames, const struct cpu_wait *wait);
/* A change of scanout may have been missed. */
void frames_invalidate(struct frames *frames);
void frames_clear(struct frames *frames);
