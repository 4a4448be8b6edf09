#include "analyzer/snapshot/parts.h"

static void push(json_t *columns, const char *key, json_t *value)
{
	if (!json_object_get(columns, key))
		put(columns, key, json_array());
	json_array_append_new(json_object_get(columns, key), value);
}

static void push_series(json_t *row, const char *key, const struct history_series *series)
{
	json_t *columns = json_object_get(row, key), *heat = json_array();

	if (!columns)
		put(row, key, columns = json_object());
	for (size_t i = 0; series->count && i < HISTORY_HEAT_ROWS; i++)
		json_array_append_new(heat, json_integer(series->heat[i]));
	push(columns, "count", make_count(series->count));
	push(columns, "mean_ns",
	     make_count(series->count ? series->sum_ns / series->count : UNKNOWN));
	push(columns, "max_ns", make_count(series->count ? series->max_ns : UNKNOWN));
	push(columns, "heat", heat);
}

static json_t *queue_row(const struct device *device, unsigned int index,
			 const struct history_axis *axis)
{
	json_t *row =
		json_pack("{si ss}", "device", device->number, "queue", gpu_queue_name(index));

	for (uint64_t i = 0; i < axis->steps; i++) {
		struct history_step step = history_read(&device->queues[index].history, axis, i);

		push(row, "queued", make_count(step.queued));
		push(row, "depth_max", make_count(step.depth_max));
		push(row, "host_ns", make_count(step.host_ns));
		push(row, "guest_ns", make_count(step.guest_ns));
		push_series(row, "unfenced", &step.series[0]);
		push_series(row, "fenced", &step.series[1]);
	}
	return row;
}

static json_t *scanout_row(const struct device *device, const struct scanout *scanout,
			   const struct history_axis *axis)
{
	json_t *row = json_pack("{si so}", "device", device->number, "scanout",
				scanout->id < 0 ? json_null() : json_integer(scanout->id));

	for (uint64_t i = 0; i < axis->steps; i++) {
		struct history_step step = history_read(&scanout->history, axis, i);

		push(row, "late", make_count(step.late));
		push_series(row, "frames", &step.series[0]);
	}
	return row;
}

static json_t *one_history(const struct trackers *trackers, enum history_kind kind)
{
	struct history_axis axis = history_axis(kind, timeline_elapsed_ns(&trackers->timeline));
	json_t *queues = json_array(), *scanouts = json_array();
	const struct device *device = NULL;

	while ((device = gpu_next_device(&trackers->gpu, device))) {
		for (unsigned int index = 0; index < GPU_QUEUES; index++)
			if (device->queues[index].seen)
				json_array_append_new(queues, queue_row(device, index, &axis));
		for (unsigned int i = 0; i < device->frames.count; i++)
			json_array_append_new(
				scanouts, scanout_row(device, &device->frames.scanouts[i], &axis));
	}
	return json_pack("{so so so so so}", "start_ns",
			 make_count(trackers->timeline.start_ns + axis.first * axis.step_ns),
			 "step_ns", make_count(axis.step_ns), "steps", make_count(axis.steps),
			 "queues", queues, "scanouts", scanouts);
}

json_t *part_history(const struct trackers *trackers)
{
	return json_pack("{so so}", "whole", one_history(trackers, HISTORY_WHOLE), "recent",
			 one_history(trackers, HISTORY_RECENT));
}
