#include "analyzer/snapshot/parts/parts.h"

/* The columns of one row, filled a step at a time. */
struct columns {
	json_t *lists[4];
	size_t count, next;
};

/* Most values are one of these, so every list shares them. */
struct blanks {
	json_t *zero, *no_heat;
	bool with_heat;
};

static struct columns columns_in(json_t *row, const char *const *keys)
{
	struct columns columns = { 0 };

	for (; *keys; keys++)
		put(row, *keys, columns.lists[columns.count++] = json_array());
	return columns;
}

static struct columns series_in(json_t *row, const char *key)
{
	json_t *series = json_object();

	put(row, key, series);
	return columns_in(series, (const char *[]){ "count", "mean_ns", "max_ns", "heat", NULL });
}

static json_t *count_or_blank(const struct blanks *blanks, uint64_t count)
{
	return count ? make_count(count) : json_incref(blanks->zero);
}

static void push(struct columns *columns, json_t *value)
{
	json_array_append_new(columns->lists[columns->next++ % columns->count], value);
}

static void push_series(struct columns *columns, const struct blanks *blanks,
			const struct history_series *series)
{
	bool has_heat = series->count && blanks->with_heat;
	json_t *heat = has_heat ? json_array() : json_incref(blanks->no_heat);

	for (size_t i = 0; has_heat && i < HISTORY_HEAT_ROWS; i++)
		json_array_append_new(heat, count_or_blank(blanks, series->heat[i]));
	push(columns, count_or_blank(blanks, series->count));
	push(columns, make_count(series->count ? series->sum_ns / series->count : UNKNOWN));
	push(columns, make_count(series->count ? series->max_ns : UNKNOWN));
	push(columns, heat);
}

static json_t *queue_row(const struct device *device, unsigned int index,
			 const struct history_axis *axis, const struct blanks *blanks)
{
	json_t *row =
		json_pack("{si ss}", "device", device->number, "queue", gpu_queue_name(index));
	struct columns own = columns_in(
		row, (const char *[]){ "queued", "depth_max", "host_ns", "guest_ns", NULL });
	struct columns unfenced = series_in(row, "unfenced"), fenced = series_in(row, "fenced");

	for (uint64_t i = 0; i < axis->steps; i++) {
		struct history_step step = history_read(&device->queues[index].history, axis, i);

		push(&own, count_or_blank(blanks, step.queued));
		push(&own, count_or_blank(blanks, step.depth_max));
		push(&own, count_or_blank(blanks, step.host_ns));
		push(&own, count_or_blank(blanks, step.guest_ns));
		push_series(&unfenced, blanks, &step.series[0]);
		push_series(&fenced, blanks, &step.series[1]);
	}
	return row;
}

/* Adds to @row. @stream is NULL for a scanout that has had no frame. */
static json_t *frames_row(json_t *row, const struct frame_stream *stream,
			  const struct history_axis *axis, const struct blanks *blanks)
{
	struct columns own = columns_in(row, (const char *[]){ "late", NULL });
	struct columns frames = series_in(row, "frames");

	for (uint64_t i = 0; i < axis->steps; i++) {
		struct history_step step = history_read(
			stream ? &stream->account->history : &(struct history){ 0 }, axis, i);

		push(&own, count_or_blank(blanks, step.late));
		push_series(&frames, blanks, &step.series[0]);
	}
	return row;
}

static json_t *scanout_row(const struct hitches *hitches, const struct device *device,
			   unsigned int index, const struct history_axis *axis,
			   const struct blanks *blanks)
{
	int32_t id = device->frames.scanouts[index].id;

	return frames_row(json_pack("{si so}", "device", device->number, "scanout",
				    id < 0 ? json_null() : json_integer(id)),
			  streams_of_scanout(&hitches->streams, device->number, (int32_t)index),
			  axis, blanks);
}

static json_t *one_history(const struct hitches *hitches, enum history_kind kind,
			   unsigned int parts)
{
	const struct trackers *trackers = hitches->trackers;
	struct history_axis axis =
		history_axis(kind, known_or_zero(timeline_counted_ns(&trackers->timeline)));
	json_t *queues = json_array(), *scanouts = json_array(), *streams = json_array();
	struct blanks blanks = { json_integer(0), json_array(), parts & PART_QUEUES };
	const struct device *device = NULL;

	while ((parts & PART_QUEUES) && (device = gpu_next_device(&trackers->gpu, device))) {
		for (unsigned int index = 0; index < GPU_QUEUES; index++)
			if (device->queues[index].seen)
				json_array_append_new(queues,
						      queue_row(device, index, &axis, &blanks));
		for (unsigned int i = 0; i < device->frames.count; i++)
			json_array_append_new(scanouts,
					      scanout_row(hitches, device, i, &axis, &blanks));
	}
	for (const struct frame_stream *at = hitches->streams.list; at; at = at->next)
		if (stream_is_shown(at, &trackers->tasks))
			json_array_append_new(streams, frames_row(json_pack("{si}", "id", at->id),
								  at, &axis, &blanks));
	json_decref(blanks.zero);
	json_decref(blanks.no_heat);
	return json_pack("{so so so so so so}", "start_ns",
			 make_count(trackers->timeline.from_ns + axis.first * axis.step_ns),
			 "step_ns", make_count(axis.step_ns), "steps", make_count(axis.steps),
			 "queues", queues, "scanouts", scanouts, "streams", streams);
}

json_t *part_history(const struct hitches *hitches, unsigned int parts)
{
	json_t *part = json_object();

	if (parts & PART_WHOLE_HISTORY)
		put(part, "whole", one_history(hitches, HISTORY_WHOLE, parts));
	if (parts & PART_RECENT_HISTORY)
		put(part, "recent", one_history(hitches, HISTORY_RECENT, parts));
	return part;
}
