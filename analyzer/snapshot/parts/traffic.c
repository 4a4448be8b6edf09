/* Transfers and creations: certain types of command, summed over all devices and for each. */
#include "analyzer/snapshot/parts/parts.h"

static const uint32_t transfer_types[] = { GPU_TRANSFER_TO_HOST_2D, GPU_TRANSFER_TO_HOST_3D,
					   GPU_TRANSFER_FROM_HOST_3D };
static const uint32_t create_types[] = { GPU_RESOURCE_CREATE_2D, GPU_RESOURCE_CREATE_3D,
					 GPU_RESOURCE_CREATE_BLOB };

/* Iterates over the devices that the view covers. */
static const struct queue *control_queue(const struct view *view, unsigned int device)
{
	const struct gpu *gpu = &view->trackers->gpu;

	if (view->device)
		return device ? NULL : &view->device->queues[GPU_CONTROL];
	return device < gpu->device_count ? &gpu->devices[device]->queues[GPU_CONTROL] : NULL;
}

static const struct tally_group *group_find(const struct queue *queue, const struct tally_key *key)
{
	struct tally_group *group;

	HASH_FIND(hh, queue->processes, key, sizeof(*key), group);
	return group;
}

/* Sums one process, or all if @process is NULL. Only count and sum of the histogram are valid. */
static struct tally_figures sum_type(const struct view *view, const struct tally_group *process,
				     uint32_t type)
{
	struct tally_figures sum = { 0 }, result;
	const struct queue *queue;

	for (unsigned int device = 0; (queue = control_queue(view, device)); device++) {
		const struct tally_group *group = process ? group_find(queue, &process->key) : NULL;
		const struct tally *tally = group ? &group->tally : &queue->all;

		for (size_t i = 0; (group || !process) && i < tally->row_count; i++)
			if (tally->rows[i].type == type)
				rolling_collect(&tally->rows[i].figures, &tally_shape,
						view->first_slot, &sum);
	}
	result = sum;
	rolling_release(&tally_shape, &sum);
	return result;
}

/* Calls @add once for each process, however many devices it uses. */
static json_t *for_each_process(const struct view *view, void (*add)(json_t *, const struct view *,
								     const struct tally_group *))
{
	json_t *rows = json_array();
	const struct queue *queue;

	if (!(view->detail.parts & PART_GROUPS))
		return rows;
	for (unsigned int device = 0; (queue = control_queue(view, device)); device++) {
		for (const struct tally_group *group = queue->processes; group;
		     group = group->hh.next) {
			unsigned int first = 0;

			while (!group_find(control_queue(view, first), &group->key))
				first++;
			if (first == device)
				add(rows, view, group);
		}
	}
	return rows;
}

static void add_transfers(json_t *rows, const struct view *view, const struct tally_group *process)
{
	for (size_t i = 0; i < ARRAY_SIZE(transfer_types); i++) {
		uint32_t type = transfer_types[i];
		struct tally_figures sum = sum_type(view, process, type);
		uint64_t bytes = sum.sized ? sum.bytes : UNKNOWN;
		json_t *row;

		if (!sum.latency_ns.count)
			continue;
		row = json_object();
		if (process)
			put_process(row, &process->owner, "name");
		put(row, "type", json_string(gpu_command_name(type).s));
		put(row, "direction",
		    json_string(type == GPU_TRANSFER_FROM_HOST_3D ? "from_host" : "to_host"));
		put(row, "count", make_count(sum.latency_ns.count));
		put(row, "bytes", make_count(bytes));
		put(row, "unsized", make_count(sum.latency_ns.count - sum.sized));
		put(row, "time_ns", make_count(sum.latency_ns.sum));
		put(row, "byte_rate", make_throughput(bytes, sum.sized_ns));
		json_array_append_new(rows, row);
	}
}

/* Adds "devices" to what @build makes of all devices: the same again for each one. */
static json_t *with_devices(const struct view *view, json_t *(*build)(const struct view *view))
{
	json_t *part = build(view), *rows = json_array();
	struct view one = *view;

	while ((one.device = gpu_next_device(&view->trackers->gpu, one.device))) {
		json_t *row = build(&one);

		put(row, "device", json_integer(one.device->number));
		json_array_append_new(rows, row);
	}
	put(part, "devices", rows);
	return part;
}

static json_t *sum_transfers(const struct view *view)
{
	json_t *summary = json_array(), *processes = for_each_process(view, add_transfers);

	add_transfers(summary, view, NULL);
	part_sort(processes, "time_ns");
	return json_pack("{so so}", "summary", summary, "processes", processes);
}

json_t *part_transfers(const struct view *view)
{
	json_t *part = with_devices(view, sum_transfers);

	put(part, "top", part_ranking(view, &view->trackers->gpu.transfers));
	put(part, "largest", part_ranking(view, &view->trackers->gpu.largest_transfers));
	return part;
}

static uint64_t put_created(json_t *row, const struct view *view, const struct tally_group *process)
{
	uint64_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(create_types); i++)
		count += sum_type(view, process, create_types[i]).queued;
	put(row, "resources", make_count(count));
	put(row, "resource_rate", make_rate(count, view->duration_ns));
	return count;
}

static void add_creations(json_t *rows, const struct view *view, const struct tally_group *process)
{
	json_t *row = json_object();

	put_process(row, &process->owner, "name");
	if (put_created(row, view, process))
		json_array_append(rows, row);
	json_decref(row);
}

static json_t *sum_creations(const struct view *view)
{
	json_t *part = json_object(), *processes = for_each_process(view, add_creations);
	uint64_t contexts = sum_type(view, NULL, GPU_CTX_CREATE).queued;

	part_sort(processes, "resources");
	put_created(part, view, NULL);
	put(part, "releases", make_count(sum_type(view, NULL, GPU_RESOURCE_UNREF).queued));
	put(part, "contexts", make_count(contexts));
	put(part, "context_rate", make_rate(contexts, view->duration_ns));
	put(part, "processes", processes);
	return part;
}

json_t *part_creations(const struct view *view)
{
	return with_devices(view, sum_creations);
}
