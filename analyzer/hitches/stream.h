/* What a person sees moving: a display's frames, or one process's submissions. */
#pragma once

#include "analyzer/history.h"
#include "analyzer/hitches/hitch.h"
#include "analyzer/trackers/timeline.h"

#define PROCESS_STREAMS_MAX 32
#define STREAM_INTERVALS 15
#define STREAM_FRAMES 8

struct stream_figures {
	struct histogram frame_ns; /* without idle time, so its sum is the time spent moving */
	uint64_t frames, hitches, frozen_ns;
	uint64_t late[CAUSE_COUNT], late_excess_ns[CAUSE_COUNT];
};

extern const struct rolling_shape stream_shape;

struct frame_stream {
	uint32_t id;
	int32_t device;
	int32_t scanout; /* its index among the device's; -1 for a process */
	struct actor own; /* the thread that makes its frames */
	bool is_console; /* its last frame was the kernel's text console */
	int32_t rival_pid; /* another process that has made a display's last few frames */
	unsigned int rival_frames;

	/* Its last frames, and the intervals at which the last ones were queued. */
	struct stream_frame {
		uint64_t time_ns;
		uint32_t reply;
	} frames[STREAM_FRAMES];
	uint64_t frame_count, queued_ns;
	uint64_t intervals_ns[STREAM_INTERVALS], interval_count;

	uint64_t first_ns; /* when its program began to draw; 0 if that was before the trace */
	/* The start of its present animation, or 0 if that was before the trace; and its frames. */
	uint64_t moving_since_ns, moving_frames;
	struct slow_frames slow;
	unsigned int slowness; /* rises with each slow frame, and falls with each other one */

	/* Of the gap since its last frame. */
	bool gap_is_idle; /* it is no freeze, and need not be looked at again */
	bool gap_was_searched, is_frozen;
	bool frozen_by_work; /* by computing or I/O, which a program may also do when it is done */
	int32_t frozen_tid; /* the thread that showed it to be frozen; or 0 */

	bool software_rendering;
	struct hitch *slowest; /* its longest late frame, or NULL */
	struct rolling figures;
	struct history history;
	struct frame_stream *prev, *next;
};

/* All zeros is an empty one. */
struct frame_streams {
	struct frame_stream *list;
	uint32_t last_id;
};

/* Each is NULL if there is none. */
struct frame_stream *streams_of_scanout(const struct frame_streams *streams, int32_t device,
					int32_t scanout);
/* The display that @pid drives, or else the stream of its submissions. */
struct frame_stream *streams_of_process(const struct frame_streams *streams, int32_t pid);
struct frame_stream *streams_find(const struct frame_streams *streams, uint32_t id);

/* It may remove the process stream that has been still the longest, and counts that in @evicted. */
struct frame_stream *streams_add(struct frame_streams *streams, int32_t device, int32_t scanout,
				 uint64_t *evicted);
void streams_remove(struct frame_streams *streams, struct frame_stream *stream);

static inline bool stream_is_display(const struct frame_stream *stream)
{
	return stream->scanout >= 0;
}

/* The last frame for 0, the one before it for 1, and so on; NULL past those that are kept. */
static inline const struct stream_frame *stream_frame(const struct frame_stream *stream,
						      unsigned int back)
{
	if (back >= MIN(stream->frame_count, STREAM_FRAMES))
		return NULL;
	return &stream->frames[(stream->frame_count - 1 - back) % STREAM_FRAMES];
}

/* The median of its last intervals, or UNKNOWN. */
uint64_t stream_pace_ns(const struct frame_stream *stream);
/* Its program has only just begun to draw at @time_ns, and is expected to be uneven. */
bool stream_is_starting(const struct frame_stream *stream, uint64_t time_ns);
/* It was idle until @now_ns, so its next frame begins another animation. */
static inline void stream_restart(struct frame_stream *stream, uint64_t now_ns)
{
	stream->moving_since_ns = now_ns;
	stream->moving_frames = 0;
}

/* Had it kept a pace for long enough that a gap after its last frame would be noticed? */
bool stream_is_paced(const struct frame_stream *stream);

/* These add to its figures. @frame_ns is an interval that ended at @time_ns. */
void stream_count_time(struct frame_stream *stream, const struct timeline *timeline,
		       uint64_t time_ns, uint64_t frame_ns);
void stream_count_late(struct frame_stream *stream, const struct timeline *timeline,
		       const struct hitch *hitch, const struct stream_gap *gap);
/* Adds to each stream that @hitch froze what it has yet to count. The hitch must have ended. */
void streams_count_hitch(const struct frame_streams *streams, const struct timeline *timeline,
			 struct hitch *hitch);
