/* The figures of the streams and the scanouts. */
#include <utlist.h>

#include "analyzer/hitches/books/books.h"
#include "analyzer/snapshot/parts/parts.h"

/* The keys that a stream and a scanout share. @stream is NULL if it has had no frame. */
static void put_frames(json_t *row, const struct view *view, const struct frame_stream *stream,
		       struct stream_figures *sum)
{
	uint64_t late = 0;

	if (stream)
		rolling_collect(&stream->account->figures, &stream_shape, view->first_slot, sum);
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		late += sum->late[cause];
	put_process(row, stream ? &stream->own.process : &(struct who){ 0 }, "process");
	put(row, "frames", make_count(sum->frames));
	put(row, "rate", make_rate(sum->frame_ns.count, sum->frame_ns.sum));
	put(row, "late", make_count(late));
	put(row, "frame_ns", make_dist(&sum->frame_ns, BUCKETS_FINE));
}

static json_t *stills_value(const struct spell *stills)
{
	json_t *rows = json_array();

	for (const struct spell *at = stills; at < stills + STILLS_KEPT && at->duration_ns; at++)
		json_array_append_new(
			rows, json_pack("{so so ss ss}", "start_ns", make_count(at->start_ns),
					"duration_ns", make_count(at->duration_ns), "kind",
					at->kind == TIME_IDLE ? "idle" : "unexplained", "reason",
					at->reason));
	return rows;
}

static void put_time(json_t *row, const struct view *view, const struct hitches *hitches,
		     const struct frame_stream *stream)
{
	static const char *const keys[TIME_KINDS] = { "moving_ns", "frozen_ns", "idle_ns",
						      "unexplained_ns" };
	struct spell stills[STILLS_KEPT + 1] = { 0 };
	uint64_t time_ns[TIME_KINDS] = { 0 };
	json_t *time = json_object();

	books_sum_time(hitches, stream, view->first_slot, time_ns, stills);
	for (enum time_kind kind = 0; kind < TIME_KINDS; kind++)
		put(time, keys[kind], make_count(time_ns[kind]));
	put(row, "frozen_ns", make_count(time_ns[TIME_FROZEN]));
	put(row, "time", time);
	put(row, "stills", stills_value(stills));
}

/* A stream's own figures have only the hitches that are settled. */
static uint64_t count_current(const struct hitches *hitches, uint32_t id)
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < hitches->current_count; i++)
		for (unsigned int at = 0; at < hitches->current[i].stream_count; at++)
			count += hitches->current[i].streams[at].id == id;
	return count;
}

static json_t *stream_row(const struct view *view, const struct hitches *hitches,
			  const struct frame_stream *stream, const struct scanout *scanout,
			  uint32_t refresh_mhz)
{
	const struct hitch *slowest = stream->account->slowest;
	json_t *row = json_object(), *late = json_array();
	struct stream_figures sum = { 0 };

	put(row, "id", json_integer(stream->id));
	put(row, "kind", json_string(scanout ? "display" : "process"));
	put(row, "device", json_integer(stream->device));
	put(row, "scanout", scanout && scanout->id >= 0 ? json_integer(scanout->id) : json_null());
	put_frames(row, view, stream, &sum);
	/* The handovers of a client that draws in software do not all show. */
	if (!sum.frame_ns.count || (!scanout && !stream->submits))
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
	put(row, "hitches", make_count(sum.hitches + count_current(hitches, stream->id)));
	put_time(row, view, hitches, stream);
	put(row, "refresh_hz", refresh_mhz ? make_share(refresh_mhz, 1000) : json_null());
	put(row, "software_rendering", json_boolean(stream->account->software_rendering));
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
		if (!stream_is_display(stream) && stream_is_shown(stream, &view->trackers->tasks))
			json_array_append_new(processes,
					      stream_row(view, hitches, stream, NULL, 0));
	part_sort(processes, "frames");
	json_array_extend(rows, processes);
	json_decref(processes);
	put(value, "scanouts", scanouts);
	put(value, "streams", rows);
}
