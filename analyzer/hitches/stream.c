#include "analyzer/hitches/stream.h"

#include <stdlib.h>
#include <utlist.h>

#include "shared/memory.h"

/* Programs compile shaders and load files during their first frames. */
#define STARTING_NS (500 * NS_PER_MS)
/* Fewer frames in a row are a redraw, not an animation. */
#define PACED_FRAMES 6

const struct rolling_shape stream_shape = { sizeof(struct stream_figures), 1 };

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

struct frame_stream *streams_add(struct frame_streams *streams, int32_t device, int32_t scanout,
				 uint64_t *evicted)
{
	struct frame_stream *stream, *stillest = NULL;
	unsigned int processes = 0;

	DL_FOREACH(streams->list, stream) {
		if (stream_is_display(stream))
			continue;
		processes++;
		if (!stillest || stream->queued_ns < stillest->queued_ns)
			stillest = stream;
	}
	if (scanout < 0 && processes == PROCESS_STREAMS_MAX) {
		streams_remove(streams, stillest);
		++*evicted;
	}
	stream = memory_zeroed(1, sizeof(*stream));
	*stream = (struct frame_stream){ .id = ++streams->last_id,
					 .device = device,
					 .scanout = scanout };
	/* Displays come first, so that a search by process finds them first. */
	if (stream_is_display(stream))
		DL_PREPEND(streams->list, stream);
	else
		DL_APPEND(streams->list, stream);
	return stream;
}

void streams_remove(struct frame_streams *streams, struct frame_stream *stream)
{
	DL_DELETE(streams->list, stream);
	rolling_clear(&stream->figures, &stream_shape);
	history_clear(&stream->history);
	free(stream->slowest);
	free(stream);
}

uint64_t stream_pace_ns(const struct frame_stream *stream)
{
	size_t count = MIN(stream->interval_count, STREAM_INTERVALS);
	uint64_t sorted[STREAM_INTERVALS];

	if (count < 2)
		return UNKNOWN;
	for (size_t i = 0; i < count; i++) {
		size_t at = i;

		for (; at && sorted[at - 1] > stream->intervals_ns[i]; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = stream->intervals_ns[i];
	}
	return sorted[count / 2];
}

bool stream_is_starting(const struct frame_stream *stream, uint64_t time_ns)
{
	return stream->first_ns && time_ns < stream->first_ns + STARTING_NS &&
	       stream->interval_count < STREAM_INTERVALS;
}

bool stream_is_paced(const struct frame_stream *stream)
{
	/* One that was moving when the trace began has most likely been moving for long. */
	return stream->interval_count >= 2 &&
	       (!stream->moving_since_ns || stream->moving_frames >= PACED_FRAMES) &&
	       !stream_is_starting(stream, stream_frame(stream, 0)->time_ns);
}

static struct stream_figures *figures_of(struct frame_stream *stream,
					 const struct timeline *timeline)
{
	return rolling_at(&stream->figures, &stream_shape, timeline->slot);
}

static uint64_t counted_ns_at(const struct timeline *timeline, uint64_t time_ns)
{
	return time_ns >= timeline->from_ns ? time_ns - timeline->from_ns : UNKNOWN;
}

void stream_count_time(struct frame_stream *stream, const struct timeline *timeline,
		       uint64_t time_ns, uint64_t frame_ns)
{
	histogram_add(&figures_of(stream, timeline)->frame_ns, frame_ns);
	history_add(&stream->history, counted_ns_at(timeline, time_ns),
		    &(struct history_sample){ .value_ns = frame_ns });
}

void stream_count_late(struct frame_stream *stream, const struct timeline *timeline,
		       const struct hitch *hitch, const struct stream_gap *gap)
{
	struct stream_figures *figures = figures_of(stream, timeline);

	figures->late[hitch->cause]++;
	figures->late_excess_ns[hitch->cause] +=
		excess(gap->duration_ns, known_or_zero(gap->pace_ns));
	history_add(&stream->history, counted_ns_at(timeline, gap->start_ns + gap->duration_ns),
		    &(struct history_sample){ .value_ns = UNKNOWN, .late = 1 });
	if (!timeline_is_counting(timeline) ||
	    (stream->slowest && stream->slowest->duration_ns >= hitch->duration_ns))
		return;
	stream->slowest = memory_resize(stream->slowest, 1, sizeof(*hitch));
	*stream->slowest = *hitch;
}

void streams_count_hitch(const struct frame_streams *streams, const struct timeline *timeline,
			 struct hitch *hitch)
{
	for (unsigned int i = 0; i < hitch->stream_count; i++) {
		struct stream_gap *gap = &hitch->streams[i];
		struct frame_stream *stream = streams_find(streams, gap->id);

		if (!stream)
			continue;
		if (!gap->counted_ns)
			stream_count_late(stream, timeline, hitch, gap);
		figures_of(stream, timeline)->hitches += !gap->counted_ns;
		figures_of(stream, timeline)->frozen_ns += gap->duration_ns - gap->counted_ns;
		gap->counted_ns = gap->duration_ns;
	}
}
