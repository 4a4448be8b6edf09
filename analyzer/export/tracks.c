#include "analyzer/export/tracks.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shared/memory.h"
#include "shared/text.h"

/* Perfetto drops track events that have no sequence id. */
#define SEQUENCE_ID 1
/* Twice what a queue can hold, so only a damaged trace gets there. */
#define LANES_MAX 8192
#define ARGUMENT_MAX_BYTES 1024

struct lane {
	uint64_t uuid, end_ns;
};

void tracks_exit(struct tracks *tracks)
{
	protobuf_exit(&tracks->out);
	protobuf_exit(&tracks->arguments);
}

void track_init(struct track *track, struct track *parent, enum counter_unit unit,
		const char *format, ...)
{
	va_list args;

	*track = (struct track){ .parent = parent, .unit = unit };
	va_start(args, format);
	vsnprintf(track->name, sizeof(track->name), format, args);
	va_end(args);
}

void slice_row_exit(struct slice_row *row)
{
	free(row->lanes);
}

static uint64_t put_descriptor(struct tracks *tracks, const struct track *track)
{
	struct protobuf *out = &tracks->out;
	size_t packet = protobuf_begin(out, TRACE_PACKET), descriptor;

	protobuf_uint(out, PACKET_SEQUENCE_ID, SEQUENCE_ID);
	descriptor = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);
	protobuf_uint(out, DESCRIPTOR_UUID, ++tracks->last_uuid);
	protobuf_string(out, DESCRIPTOR_NAME, track->name);
	if (track->parent)
		protobuf_uint(out, DESCRIPTOR_PARENT, track->parent->uuid);
	if (track->unit) {
		size_t counter = protobuf_begin(out, DESCRIPTOR_COUNTER);

		protobuf_uint(out, COUNTER_UNIT, track->unit);
		protobuf_end(out, counter);
	}
	protobuf_end(out, descriptor);
	protobuf_end(out, packet);
	return tracks->last_uuid;
}

/* Writes the track's descriptor, after that of its group if need be. Groups do not nest. */
static uint64_t describe(struct tracks *tracks, const struct track *track)
{
	if (track->parent && !track->parent->uuid)
		track->parent->uuid = put_descriptor(tracks, track->parent);
	return put_descriptor(tracks, track);
}

static size_t begin_argument(struct tracks *tracks, const char *name)
{
	size_t annotation = protobuf_begin(&tracks->arguments, TRACK_EVENT_ANNOTATION);

	protobuf_string(&tracks->arguments, ANNOTATION_NAME, name);
	return annotation;
}

void tracks_add_text(struct tracks *tracks, const char *name, const char *bytes)
{
	char text[ARGUMENT_MAX_BYTES];
	size_t annotation;

	if (!bytes || !*bytes)
		return;
	annotation = begin_argument(tracks, name);
	protobuf_string(&tracks->arguments, ANNOTATION_STRING,
			text_escape(text, sizeof(text), bytes));
	protobuf_end(&tracks->arguments, annotation);
}

void tracks_add_count(struct tracks *tracks, const char *name, uint64_t value)
{
	size_t annotation;

	if (value == UNKNOWN)
		return;
	annotation = begin_argument(tracks, name);
	protobuf_uint(&tracks->arguments, ANNOTATION_UINT, value);
	protobuf_end(&tracks->arguments, annotation);
}

void tracks_add_who(struct tracks *tracks, const char *name, const char *id_name,
		    const struct who *who)
{
	tracks_add_text(tracks, name, who->name);
	tracks_add_count(tracks, id_name, who->id ? (uint32_t)who->id : UNKNOWN);
}

void tracks_add_real(struct tracks *tracks, const char *name, double value)
{
	size_t annotation = begin_argument(tracks, name);

	protobuf_double(&tracks->arguments, ANNOTATION_DOUBLE, value);
	protobuf_end(&tracks->arguments, annotation);
}

struct open_event {
	size_t packet, event;
};

static struct open_event begin_event(struct protobuf *out, enum track_event_type type,
				     uint64_t uuid, uint64_t time_ns)
{
	struct open_event open = { .packet = protobuf_begin(out, TRACE_PACKET) };

	protobuf_uint(out, PACKET_TIMESTAMP, time_ns);
	protobuf_uint(out, PACKET_SEQUENCE_ID, SEQUENCE_ID);
	open.event = protobuf_begin(out, PACKET_TRACK_EVENT);
	protobuf_uint(out, TRACK_EVENT_TYPE, type);
	protobuf_uint(out, TRACK_EVENT_TRACK, uuid);
	return open;
}

static void end_event(struct protobuf *out, struct open_event open)
{
	protobuf_end(out, open.event);
	protobuf_end(out, open.packet);
}

void tracks_write(struct tracks *tracks)
{
	tracks->sink.write(tracks->sink.context, tracks->out.data, tracks->out.size);
	tracks->out.size = 0;
}

static size_t lanes_free_at(const struct slice_row *row, uint64_t time_ns)
{
	size_t low = 0, high = row->lane_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (row->lanes[middle].end_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Takes the free lane that ended last, leaving the others for earlier slices. */
uint64_t tracks_take_lane(struct tracks *tracks, struct slice_row *row, uint64_t begin_ns,
			  uint64_t end_ns)
{
	size_t from = lanes_free_at(row, begin_ns), to = lanes_free_at(row, end_ns);
	struct lane lane = { .end_ns = end_ns };

	if (from) {
		lane.uuid = row->lanes[from - 1].uuid;
		memmove(row->lanes + from - 1, row->lanes + from, (to - from) * sizeof(lane));
		row->lanes[to - 1] = lane;
	} else if (row->lane_count < LANES_MAX) {
		lane.uuid = describe(tracks, &row->track);
		row->lanes = memory_resize(row->lanes, row->lane_count + 1, sizeof(lane));
		memmove(row->lanes + to + 1, row->lanes + to,
			(row->lane_count++ - to) * sizeof(lane));
		row->lanes[to] = lane;
	}
	/* With every lane taken it gets a track of its own, which need not be remembered. */
	return lane.uuid ? lane.uuid : describe(tracks, &row->track);
}

static void put_named(struct tracks *tracks, enum track_event_type type, uint64_t lane,
		      const char *name, uint64_t time_ns)
{
	struct open_event open = begin_event(&tracks->out, type, lane, time_ns);

	protobuf_string(&tracks->out, TRACK_EVENT_NAME, name);
	protobuf_move(&tracks->out, &tracks->arguments);
	end_event(&tracks->out, open);
}

void tracks_begin(struct tracks *tracks, uint64_t lane, const char *name, uint64_t time_ns)
{
	put_named(tracks, TYPE_BEGIN, lane, name, time_ns);
}

void tracks_end(struct tracks *tracks, uint64_t lane, uint64_t time_ns)
{
	end_event(&tracks->out, begin_event(&tracks->out, TYPE_END, lane, time_ns));
}

void tracks_slice(struct tracks *tracks, struct slice_row *row, const char *name, uint64_t begin_ns,
		  uint64_t length_ns)
{
	bool instant = length_ns == UNKNOWN;
	uint64_t end_ns = begin_ns + (instant ? 0 : length_ns);
	uint64_t lane = tracks_take_lane(tracks, row, begin_ns, end_ns);

	put_named(tracks, instant ? TYPE_INSTANT : TYPE_BEGIN, lane, name, begin_ns);
	if (!instant)
		tracks_end(tracks, lane, end_ns);
	tracks_write(tracks);
}

void tracks_count(struct tracks *tracks, struct track *counter, uint64_t time_ns, uint64_t value)
{
	struct open_event open;

	if (!counter->uuid)
		counter->uuid = describe(tracks, counter);
	open = begin_event(&tracks->out, TYPE_COUNTER, counter->uuid, time_ns);
	protobuf_uint(&tracks->out, TRACK_EVENT_COUNTER_VALUE, value);
	end_event(&tracks->out, open);
	tracks_write(tracks);
}
