/* One device's scanouts, and which flushes show something new on them. */
#pragma once

#include "analyzer/trackers/gpu/body.h"
#include "analyzer/trackers/gpu/command.h"

struct scanout {
	int32_t id; /* -1 until a command names it */
	bool resource_known;
	uint32_t resource; /* 0: off */
	struct rectangle rectangle;

	/* Its last flush. */
	uint64_t flush_queued_ns;
	int32_t flush_tid, flush_pid;
	/* The first flush of its last frame. */
	uint64_t frame_queued_ns;
	struct rectangle flushed;

	/* Since its last flush, another buffer was set, or this one may have been drawn on. */
	bool flipped, drawn;
	bool shows_drawing; /* the trace has shown its buffer being changed */
	unsigned int flips; /* how many of its last frames in a row were flips */
	unsigned int repeats; /* flushes since the last frame */
};

/* All zeros is a new one. */
struct frames {
	struct scanout scanouts[GPU_SCANOUTS];
	unsigned int count;
	bool has_submits; /* some program has sent the device 3D work */
	uint32_t refresh_mhz[GPU_SCANOUTS]; /* by id */
	/* The first vblank of an unbroken run on CRTC 0, and its last. */
	uint64_t vblank_from_ns, vblank_ns;
	uint32_t vblank_from_seq, vblank_seq, vblank_hz;
};

struct frame {
	int32_t index; /* among the device's scanouts, and never changes */
	int32_t scanout; /* its id, or -1 */
	uint64_t time_ns;
	uint32_t refresh_mhz;
	uint64_t interval_ns; /* UNKNOWN after idleness or a loss */
	bool late;
	struct who owner;
};

/* Sets command->scanout, if the command will be a frame once the host has accepted it. */
void frames_queued(struct frames *frames, struct command *command, const struct task *submitter,
		   const struct body *body);
/* True if it was a frame. It then fills in @frame, but for its interval and lateness. */
bool frames_answered(const struct frames *frames, const struct command *command,
		     struct frame *frame);
/* Takes DISPLAY and VBLANK. */
void frames_note(struct frames *frames, const struct event *event);
/* In thousandths of a hertz; 0 if the guest has not said. */
uint32_t frames_refresh_mhz(const struct frames *frames, const struct scanout *scanout);
/* A change of scanout may have been missed. */
void frames_invalidate(struct frames *frames);
