#include "analyzer/hitches/frames/stream.h"

#include <stdlib.h>
#include <utlist.h>

#include "shared/memory.h"

/* Programs compile shaders and load files during their first frames. */
#define STARTING_NS (500 * NS_PER_MS)
/* Fewer frames in a row are a redraw, not an animation. */
#define MOVING_FRAMES 6

void recent_add(struct recent_values *recent, uint64_t value)
{
	recent->values[recent->count++ % STREAM_INTERVALS] = value;
}

uint64_t recent_rank(const struct recent_values *recent, unsigned int percent)
{
	size_t count = MIN(recent->count, STREAM_INTERVALS);
	uint64_t sorted[STREAM_INTERVALS];

	if (count < 2)
		return UNKNOWN;
	for (size_t i = 0; i < count; i++) {
		size_t at = i;

		for (; at && sorted[at - 1] > recent->values[i]; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = recent->values[i];
	}
	return sorted[count * percent / 100];
}

struct frame_stream *streams_of_scanout(const struct frame_streams *streams, int32_t device,
					int32_t scanout)
{
	struct frame_stream *stream;

	DL_FOREACH(streams->list, stream)
		if (stream->device == device && stream->scanout == scanout)
			break;
	return stream;
}

struct frame_stream *streams_of_process(const struct frame_streams *streams, int32_t pid)
{
	struct frame_stream *stream;

	DL_SEARCH_SCALAR(streams->list, stream, own.process.id, pid);
	return stream;
}

struct frame_stream *streams_find(const struct frame_streams *streams, uint32_t id)
{
	struct frame_stream *stream;

	DL_SEARCH_SCALAR(streams->list, stream, id, id);
	return stream;
}

struct frame_stream *streams_add(struct frame_streams *streams, int32_t device, int32_t scanout)
{
	struct frame_stream *stream = memory_zeroed(1, sizeof(*stream));

	*stream = (struct frame_stream){ .id = ++streams->last_id,
					 .device = device,
					 .scanout = scanout };
	if (stream_is_display(stream))
		DL_PREPEND(streams->list, stream);
	else
		DL_APPEND(streams->list, stream);
	return stream;
}

/* A program that has only talked to the display server goes before one that has drawn. */
static uint64_t worth(const struct frame_stream *stream)
{
	return (stream->frame_count ? stream_frame(stream, 0)->time_ns : 0) +
	       (stream->submits || stream->has_moved ? TIME_MAX_NS : 0);
}

bool streams_make_room(struct frame_streams *streams, uint64_t now_ns, uint64_t *evicted)
{
	struct frame_stream *stream, *least = NULL;
	unsigned int processes = 0;

	DL_FOREACH(streams->list, stream) {
		processes += !stream_is_display(stream);
		if (!stream_is_display(stream) && !stream_is_moving(stream) &&
		    (!least || worth(stream) < worth(least)))
			least = stream;
	}
	if (processes < PROCESS_STREAMS_MAX)
		return true;
	*evicted += !least || worth(least) >= TIME_MAX_NS;
	if (least)
		streams_remove(streams, least);
	else
		streams->refused_ns = now_ns;
	return least;
}

void streams_remove(struct frame_streams *streams, struct frame_stream *stream)
{
	streams->removed(streams->context, stream);
	DL_DELETE(streams->list, stream);
	free(stream);
}

bool stream_is_starting(const struct frame_stream *stream)
{
	return stream->first_ns && stream->intervals_ns.count < STREAM_INTERVALS &&
	       stream_frame(stream, 0)->time_ns < stream->first_ns + STARTING_NS;
}

bool stream_is_moving(const struct frame_stream *stream)
{
	return stream->run_frames > MOVING_FRAMES && stream->intervals_ns.count >= 2 &&
	       !stream_is_starting(stream);
}

void stream_pause(struct frame_stream *stream)
{
	stream->run_frames = stream->has_moved ? MIN(stream->run_frames, MOVING_FRAMES - 2) : 0;
}

void stream_add_frame(struct frame_stream *stream, const struct stream_frame *frame, bool is_long)
{
	const struct stream_frame *last = stream_frame(stream, 0);

	if (stream->last_was_long && !is_long && stream->intervals_ns.count)
		stream->intervals_ns.count--;
	/* Replies come in bunches after a stall, so the pace is taken from the queue events. */
	if (last)
		recent_add(&stream->intervals_ns, excess(frame->queued_ns, last->queued_ns));
	stream->last_was_long = is_long;
	stream->frames[stream->frame_count++ % STREAM_FRAMES] = *frame;
	stream->run_frames++;
	stream->has_moved |= stream->frame_count > MOVING_FRAMES && stream_is_moving(stream);
}

void stream_assume_moving(struct frame_stream *stream)
{
	stream->first_ns = 0;
	stream->run_frames = MOVING_FRAMES;
}
