/* What each device offers, and what that means for the rest of the snapshot. */
#include "analyzer/snapshot/parts/parts.h"

/* Higher bits are the transport's. */
#define DEVICE_FEATURES_MASK ((UINT64_C(1) << 24) - 1)

static json_t *names_of(uint64_t bits, struct text (*name)(unsigned int bit))
{
	json_t *names = json_array();

	for (; bits; bits &= bits - 1)
		json_array_append_new(names,
				      json_string(name((unsigned int)__builtin_ctzll(bits)).s));
	return names;
}

json_t *make_context_kind(enum gpu_capset kind)
{
	return kind ? json_string(gpu_capset_name(kind).s) : json_null();
}

static bool lacks_3d(const struct device *device)
{
	return device->has_features && !(device->features & GPU_FEATURE_VIRGL) && !device->capsets;
}

json_t *part_devices(const struct gpu *gpu)
{
	const struct device *device = NULL;
	json_t *rows = json_array();

	while ((device = gpu_next_device(gpu, device))) {
		json_t *row = json_pack("{si}", "device", device->number);

		put(row, "features",
		    device->has_features ?
			    names_of(device->features & DEVICE_FEATURES_MASK, gpu_feature_name) :
			    json_null());
		put(row, "capsets",
		    device->capsets || lacks_3d(device) ?
			    names_of(device->capsets, gpu_capset_name) :
			    json_null());
		json_array_append_new(rows, row);
	}
	return rows;
}

void part_note_devices(json_t *notes, const struct gpu *gpu)
{
	const struct device *device = NULL;
	uint64_t used = 0;

	while ((device = gpu_next_device(gpu, device))) {
		/* A Venus program that is older than the trace shows no creation of its context. */
		used |= device->capsets_used | (device->capsets_used & 1U << GPU_CAPSET_UNKNOWN ?
							device->capsets & 1U << GPU_CAPSET_VENUS :
							0);
		if (lacks_3d(device))
			json_array_append_new(
				notes,
				json_sprintf("virtio%d has no 3D, so OpenGL and Vulkan on it are "
					     "rendered in software, on the guest's CPUs.",
					     device->number));
	}
	if (used & 1U << GPU_CAPSET_VENUS)
		json_array_append_new(
			notes,
			json_string(
				"Venus passes Vulkan calls through shared memory, and polls for "
				"their fences. The guest sees neither: a busy Venus program may "
				"send few commands, and its waits for the host look like short "
				"sleeps."));
}
