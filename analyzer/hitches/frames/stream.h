/* What a person sees moving: a display's frames, or those that one program hands to it. */
#pragma once

#include "analyzer/trackers/sched/tasks.h"

#define PROCESS_STREAMS_MAX 32
#define STREAM_INTERVALS 15
#define STREAM_FRAMES 8

/* The last values of something that is measured once a frame. */
struct recent_values {
	uint64_t values[STREAM_INTERVALS], count;
};

/* Where a frame is in the trace, so that a walk can start from it. */
struct stream_frame {
	uint64_t time_ns, queued_ns;
	uint32_t reply; /* the number of its command's reply; 0 if it was drawn in software */
	int32_t tid; /* that made it */
};

struct frame_stream {
	uint32_t id;
	int32_t device;
	int32_t scanout; /* its index among the device's; -1 for a process */
	struct actor own; /* the thread that makes its frames */

	struct stream_frame frames[STREAM_FRAMES];
	uint64_t frame_count;
	struct recent_values intervals_ns;
	bool last_was_long; /* its last interval was as long as a hitch */
	uint64_t first_ns; /* when its program began to draw; 0 if that was before the trace */
	uint64_t run_frames; /* since it was last idle */
	unsigned int
		assumed_frames; /* rises with each frame whose handover did not show, else falls */
	bool has_moved; /* it has had a pace at some time */

	/* Of a display. */
	bool is_console; /* its last frame was the kernel's text console */
	int32_t rival_pid; /* another process that has made its last few frames */
	unsigned int rival_frames;

	/* Of a program, which is seen either by its submissions or by its handovers alone. */
	bool submits;
	bool hands_elsewhere; /* it goes on submitting with no handover, though its server listens
			       */
	uint32_t handovers; /* as in its last submission */
	uint64_t submit_ns; /* when that was queued */
	uint64_t frame_submits, unhanded_submits; /* since its last frame, and its last handover */
	/* How many submissions one of its last frames surely had, and which frame that was. */
	uint64_t sure_submits, sure_frame;
	struct recent_values submits_per_handover;

	struct account *account; /* its figures, which the later steps keep */
	struct frame_stream *prev, *next;
};

/* Displays come first in the list. */
struct frame_streams {
	struct frame_stream *list;
	uint32_t last_id;
	uint64_t refused_ns; /* when a program last got no stream, since all the others were moving
			      */
	/* Called before a stream is freed. */
	void (*removed)(void *context, struct frame_stream *stream);
	void *context;
};

void recent_add(struct recent_values *recent, uint64_t value);
/* The value that @percent of them are below; UNKNOWN if there are fewer than two. */
uint64_t recent_rank(const struct recent_values *recent, unsigned int percent);

/* Each is NULL if there is none. */
struct frame_stream *streams_of_scanout(const struct frame_streams *streams, int32_t device,
					int32_t scanout);
/* The display that @pid drives, or else its own stream. */
struct frame_stream *streams_of_process(const struct frame_streams *streams, int32_t pid);
struct frame_stream *streams_find(const struct frame_streams *streams, uint32_t id);

struct frame_stream *streams_add(struct frame_streams *streams, int32_t device, int32_t scanout);
/* Makes room for a program's stream by removing the stillest. False if all are moving. */
bool streams_make_room(struct frame_streams *streams, uint64_t now_ns, uint64_t *evicted);
void streams_remove(struct frame_streams *streams, struct frame_stream *stream);

static inline bool stream_is_display(const struct frame_stream *stream)
{
	return stream->scanout >= 0;
}

/* Nobody makes the console's frames. */
static inline struct actor stream_maker(const struct frame_stream *stream)
{
	return stream->is_console ? (struct actor){ 0 } : stream->own;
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
static inline uint64_t stream_pace_ns(const struct frame_stream *stream)
{
	/* Frames that are only assumed may be parts of one, whose short intervals are no pace. */
	return recent_rank(&stream->intervals_ns,
			   stream->assumed_frames > STREAM_INTERVALS / 2 ? 75 : 50);
}

/* Its program has only just begun to draw, and is expected to be uneven. */
bool stream_is_starting(const struct frame_stream *stream);
/* Had it kept a pace up to its last frame, so that a gap after that would be noticed? */
bool stream_is_moving(const struct frame_stream *stream);

/* Its animation is over, and its next frame begins another. */
static inline void stream_stop(struct frame_stream *stream)
{
	stream->run_frames = 0;
}

/* The same after a short pause, from which a stream that has moved picks up again sooner. */
void stream_pause(struct frame_stream *stream);

/*
 * @is_long if the interval that @frame ends was as long as a hitch. One such interval alone does
 * not count towards the pace.
 */
void stream_add_frame(struct frame_stream *stream, const struct stream_frame *frame, bool is_long);
/* The first frame of a stream that may have been moving when the trace began. */
void stream_assume_moving(struct frame_stream *stream);

/* A program that has only talked to the display server now and then is not. */
static inline bool stream_is_shown(const struct frame_stream *stream, const struct tasks *tasks)
{
	return stream_is_display(stream) || ((stream->submits || stream->has_moved) &&
					     tasks_in_focus(tasks, stream->own.process));
}
