#include <stdlib.h>

#include "analyzer/snapshot/parts/parts.h"

#define LISTED_MAX 256

struct live_object {
	const struct device *device;
	const struct object *object;
	enum object_class class;
};

struct holdings {
	uint64_t resources, bytes, unsized, contexts;
};

static size_t list_live(const struct gpu *gpu, struct live_object **list)
{
	const struct device *device = NULL;
	size_t count = 0;

	*list = memory_zeroed(1, sizeof(**list));
	while ((device = gpu_next_device(gpu, device))) {
		for (int class = 0; class < OBJECT_CLASSES; class ++) {
			const struct object *object = device->objects.tables[class];

			*list = memory_resize(*list, count + HASH_COUNT(object), sizeof(**list));
			for (; object; object = object->hh.next)
				if (object_is_live(object) &&
				    tasks_in_focus(gpu->sched->tasks, object->creator))
					(*list)[count++] =
						(struct live_object){ device, object, class };
		}
	}
	return count;
}

static int order(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_creator(const void *a, const void *b)
{
	const struct who *x = &((const struct live_object *)a)->object->creator;
	const struct who *y = &((const struct live_object *)b)->object->creator;

	return x->serial != y->serial ? order(x->serial, y->serial) :
					order((uint32_t)x->id, (uint32_t)y->id);
}

static uint64_t bytes_of(const struct live_object *live)
{
	return live->class == OBJECT_RESOURCE ? known_or_zero(live->object->shape.bytes) : 0;
}

static int by_size(const void *a, const void *b)
{
	const struct live_object *x = a, *y = b;

	return bytes_of(x) != bytes_of(y) ? order(bytes_of(y), bytes_of(x)) :
					    order(x->object->created_ns, y->object->created_ns);
}

static void hold(struct holdings *holdings, const struct live_object *live)
{
	holdings->contexts += live->class == OBJECT_CONTEXT;
	holdings->resources += live->class == OBJECT_RESOURCE;
	holdings->unsized += live->class == OBJECT_RESOURCE && live->object->shape.bytes == UNKNOWN;
	holdings->bytes += bytes_of(live);
}

static void put_holdings(json_t *row, const struct holdings *holdings, bool probed)
{
	put(row, "resources", make_count(probed ? holdings->resources : UNKNOWN));
	put(row, "bytes", make_count(probed ? holdings->bytes : UNKNOWN));
	put(row, "unsized", make_count(probed ? holdings->unsized : UNKNOWN));
}

static json_t *process_rows(struct live_object *list, size_t count, bool probed)
{
	json_t *rows = json_array();

	qsort(list, count, sizeof(*list), by_creator);
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct holdings holdings = { 0 };
		json_t *row = json_object();

		while (end < count && !by_creator(&list[first], &list[end]))
			hold(&holdings, &list[end++]);
		put_process(row, &list[first].object->creator, "name");
		put_holdings(row, &holdings, probed);
		put(row, "contexts", make_count(holdings.contexts));
		json_array_append_new(rows, row);
	}
	part_sort(rows, "bytes");
	return rows;
}

static json_t *scanout_showing(const struct live_object *live)
{
	const struct frames *frames = &live->device->frames;

	for (const struct scanout *at = frames->scanouts; at < frames->scanouts + frames->count;
	     at++)
		if (at->resource_known && at->resource == live->object->id)
			return json_integer(at->id);
	return json_null();
}

static json_t *object_row(const struct live_object *live)
{
	static const char *const kinds[] = { "2d", "3d", "buffer", "blob" };
	const struct object *object = live->object;
	json_t *row = json_object();

	put(row, "device", json_integer(live->device->number));
	put(row, "id", json_integer(object->id));
	put_process(row, &object->creator, "process");
	put(row, "created_ns", make_count(object->created_ns));
	if (live->class == OBJECT_CONTEXT) {
		put(row, "name", make_text(object->name));
		put(row, "kind", make_context_kind(object->kind));
		put(row, "attached", make_count(object->attachments));
		return row;
	}
	put(row, "kind", json_string(kinds[object->shape.kind]));
	put(row, "format", make_id(object->shape.format));
	put(row, "width", make_id(object->shape.extent.width));
	put(row, "height", make_id(object->shape.extent.height));
	put(row, "depth", make_id(object->shape.extent.depth));
	put(row, "bytes", make_count(object->shape.bytes));
	put(row, "backed", json_boolean(object->backed));
	put(row, "scanout", scanout_showing(live));
	put(row, "contexts", make_count(object->attachments));
	return row;
}

/* @list must still be as list_live() made it, with each device's objects together. */
static json_t *device_rows(const struct gpu *gpu, struct live_object *list, size_t count)
{
	const struct device *device = NULL;
	json_t *rows = json_array();
	size_t end = 0;

	while ((device = gpu_next_device(gpu, device))) {
		json_t *row = json_pack("{si}", "device", device->number);
		struct holdings holdings = { 0 };
		size_t first = end;

		while (end < count && list[end].device == device)
			hold(&holdings, &list[end++]);
		put_holdings(row, &holdings, gpu->probed);
		put(row, "processes", process_rows(list + first, end - first, gpu->probed));
		json_array_append_new(rows, row);
	}
	return rows;
}

json_t *part_objects(const struct trackers *trackers)
{
	json_t *part = json_object(), *rows[OBJECT_CLASSES] = { json_array(), json_array() };
	bool probed = trackers->gpu.probed;
	struct holdings all = { 0 };
	struct live_object *list;
	size_t count = list_live(&trackers->gpu, &list);

	put(part, "devices", device_rows(&trackers->gpu, list, count));
	qsort(list, count, sizeof(*list), by_size);
	for (size_t i = 0; i < count; i++) {
		hold(&all, &list[i]);
		if (json_array_size(rows[list[i].class]) < LISTED_MAX)
			json_array_append_new(rows[list[i].class], object_row(&list[i]));
	}
	put_holdings(part, &all, probed);
	put(part, "processes", process_rows(list, count, probed));
	put(part, "contexts", rows[OBJECT_CONTEXT]);
	put(part, "largest", rows[OBJECT_RESOURCE]);
	free(list);
	return part;
}
