/* The figures of the streams and the scanouts. */
#include <utlist.h>

#include "analyzer/snapshot/parts.h"

/* The keys that a stream and a scanout share. @stream is NULL if it has had no frame. */
static void put_frames(json_t *row, const struct view *view, const struct frame_stream *stream,
		       struct stream_figures *sum)
{
	uint64_t late = 0;

	if (stream)
		rolling_collect(&stream->figures, &stream_shape, view->first_slot, sum);
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		late += sum->late[cause];
	put_process(row, stream ? &stream->own.process : &(struct who){ 0 }, "process");
	put(row, "frames", make_count(sum->frames));
	put(row, "rate", make_rate(sum->frame_ns.count, sum->frame_ns.sum));
	put(row, "late", make_count(late));
	put(row, "frame_ns", make_dist(&sum->frame_ns, BUCKETS_FINE));
}

/* A stream's own figures have only the hitches that have ended. */
static void add_freezes(struct stream_figures *sum, const struct hitch_list *hitches, uint32_t id)
{
	for (unsigned int i = 0; i < hitches->count; i++) {
		const struct hitch *hitch = hitches->items[i];

		for (unsigned int at = 0; !hitch->ended && at < hitch->stream_count; at++) {
			if (hitch->streams[at].id != id)
				continue;
			sum->hitches += !hitch->streams[at].counted_ns;
			sum->frozen_ns +=
				hitch->streams[at].duration_ns - hitch->streams[at].counted_ns;
		}
	}
}

static json_t *stream_row(const struct view *view, const struct hitches *hitches,
			  const struct frame_stream *stream, const struct scanout *scanout,
			  uint32_t refresh_mhz)
{
	const struct hitch *slowest = stream->slowest;
	json_t *row = json_object(), *late = json_array();
	struct stream_figures sum = { 0 };

	put(row, "id", json_integer(stream->id));
	put(row, "kind", json_string(scanout ? "display" : "process"));
	put(row, "device", json_integer(stream->device));
	put(row, "scanout", scanout && scanout->id >= 0 ? json_integer(scanout->id) : json_null());
	put_frames(row, view, stream, &sum);
	add_freezes(&sum, &hitches->ledger.longest, stream->id);
	if (!sum.frame_ns.count)
		put(row, "rate", json_null());
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (sum.late[cause])
			json_array_append_new(
				late, json_pack("{ss so so}", "cause", cause_name(cause), "count",
						make_count(sum.late[cause]), "excess_ns",
						make_count(sum.late_excess_ns[cause])));
	part_sort(late, "excess_ns");
	put(row, "moving_ns", make_count(sum.frame_ns.sum));
	put(row, "late_causes", late);
	put(row, "hitches", make_count(sum.hitches));
	put(row, "frozen_ns", make_count(sum.frozen_ns));
	put(row, "refresh_hz", refresh_mhz ? make_share(refresh_mhz, 1000) : json_null());
	put(row, "software_rendering", json_boolean(stream->software_rendering));
	put(row, "slowest",
	    slowest && hitch_end_ns(slowest) >= view->start_ns ?
		    make_hitch(slowest, "waited", view->detail.parts & PART_PATHS,
			       &view->trackers->timeline) :
		    json_null());
	rolling_release(&stream_shape, &sum);
	return row;
}

static json_t *scanout_row(const struct view *view, const struct device *device,
			   const struct scanout *scanout, const struct frame_stream *stream)
{
	struct stream_figures sum = { 0 };
	json_t *row = json_object();

	put(row, "device", json_integer(device->number));
	put(row, "scanout", scanout->id < 0 ? json_null() : json_integer(scanout->id));
	put(row, "resource", make_id(scanout->resource_known ? scanout->resource : 0));
	put_frames(row, view, stream, &sum);
	rolling_release(&stream_shape, &sum);
	return row;
}

void put_streams(json_t *value, const struct view *view, const struct hitches *hitches)
{
	const struct frame_streams *streams = &hitches->streams;
	json_t *scanouts = json_array(), *rows = json_array(), *processes = json_array();
	const struct frame_stream *stream;
	const struct device *device = NULL;

	while ((device = gpu_next_device(&view->trackers->gpu, device))) {
		for (unsigned int i = 0; i < device->frames.count; i++) {
			const struct scanout *scanout = &device->frames.scanouts[i];

			stream = streams_of_scanout(streams, device->number, (int32_t)i);
			json_array_append_new(scanouts, scanout_row(view, device, scanout, stream));
			if (stream)
				json_array_append_new(
					rows,
					stream_row(view, hitches, stream, scanout,
						   frames_refresh_mhz(&device->frames, scanout)));
		}
	}
	DL_FOREACH(streams->list, stream)
		if (!stream_is_display(stream) &&
		    tasks_in_focus(&view->trackers->tasks, stream->own.process))
			json_array_append_new(processes,
					      stream_row(view, hitches, stream, NULL, 0));
	part_sort(processes, "frames");
	json_array_extend(rows, processes);
	json_decref(processes);
	put(value, "scanouts", scanouts);
	put(value, "streams", rows);
}
