#include "analyzer/trackers/gpu/body.h"

#include "analyzer/trackers/gpu/virgl_format.h"
#include "shared/util.h"

/* Word numbers below are those of struct virtio_gpu_* in the specification, after the header. */

#define TARGET_BUFFER 0
#define FORMAT_32_BITS 1 /* every 2D format has four bytes to a pixel */
#define MIP_LEVELS_MAX 32
#define SAMPLES_MAX 64

static int resource_word(uint32_t type)
{
	switch (type) {
	case GPU_RESOURCE_CREATE_2D:
	case GPU_RESOURCE_CREATE_3D:
	case GPU_RESOURCE_CREATE_BLOB:
	case GPU_RESOURCE_UNREF:
	case GPU_RESOURCE_ATTACH_BACKING:
	case GPU_RESOURCE_DETACH_BACKING:
	case GPU_RESOURCE_ASSIGN_UUID:
	case GPU_CTX_ATTACH_RESOURCE:
	case GPU_CTX_DETACH_RESOURCE:
	case GPU_RESOURCE_MAP_BLOB:
	case GPU_RESOURCE_UNMAP_BLOB:
		return 0;
	case GPU_RESOURCE_FLUSH:
		return 4;
	case GPU_SET_SCANOUT:
	case GPU_SET_SCANOUT_BLOB:
		return 5;
	case GPU_TRANSFER_TO_HOST_2D:
		return 6;
	case GPU_TRANSFER_TO_HOST_3D:
	case GPU_TRANSFER_FROM_HOST_3D:
		return 8;
	default:
		return -1;
	}
}

static uint64_t texture_bytes(const struct resource_shape *shape, uint32_t layers,
			      uint32_t last_level, uint32_t samples)
{
	uint64_t sum = 0;

	if (last_level >= MIP_LEVELS_MAX || samples > SAMPLES_MAX)
		return UNKNOWN;
	for (uint32_t level = 0; level <= last_level; level++) {
		uint64_t bytes = virgl_format_bytes(
			shape->format, MAX(shape->extent.width >> level, 1),
			MAX(shape->extent.height >> level, 1),
			(uint64_t)MAX(shape->extent.depth >> level, 1) * MAX(layers, 1));

		if (bytes == UNKNOWN)
			return UNKNOWN;
		sum += bytes;
	}
	return sum * MAX(samples, 1);
}

static void parse_shape(struct resource_shape *shape, const struct event_body *record)
{
	const uint32_t *word = record->word;

	if (record->type == GPU_RESOURCE_CREATE_BLOB) {
		shape->kind = RESOURCE_BLOB;
		if (record->count > 7 && word[7] <= UINT16_MAX)
			shape->bytes = word[6] | (uint64_t)word[7] << 32;
	} else if (record->type == GPU_RESOURCE_CREATE_2D) {
		if (record->count > 3)
			*shape = (struct resource_shape){ RESOURCE_2D,
							  word[1],
							  { word[2], word[3], 1 },
							  virgl_format_bytes(FORMAT_32_BITS,
									     word[2], word[3], 1) };
	} else if (record->count > 6) {
		*shape = (struct resource_shape){ word[1] == TARGET_BUFFER ? RESOURCE_BUFFER :
									     RESOURCE_3D,
						  word[2],
						  { word[4], word[5], word[6] },
						  UNKNOWN };
		if (shape->kind == RESOURCE_BUFFER)
			shape->bytes = word[4];
		else if (record->count > 9)
			shape->bytes = texture_bytes(shape, word[7], word[8], word[9]);
	} else {
		shape->kind = RESOURCE_3D;
	}
}

static void parse_name(char *name, const struct event_body *record)
{
	uint32_t caught = record->count > 2 ? 4 * (record->count - 2) : 0;

	for (uint32_t i = 0; i < MIN(MIN(record->word[0], caught), FACT_TEXT_SIZE - 1); i++)
		name[i] = (char)(record->word[2 + i / 4] >> (8 * (i % 4)));
}

void body_parse(struct body *body, const struct event_body *record)
{
	const uint32_t *word;
	int resource_at;

	*body = (struct body){ .shape.bytes = UNKNOWN };
	if (!record)
		return;
	word = record->word;
	resource_at = resource_word(record->type);
	body->has_resource = resource_at >= 0 && record->count > (uint32_t)resource_at;
	if (body->has_resource)
		body->resource = word[resource_at];

	if (gpu_creates_resource(record->type)) {
		parse_shape(&body->shape, record);
	} else if (record->type == GPU_CTX_CREATE) {
		parse_name(body->name, record);
		/* A context that asks for no capset gets virgl. */
		if (record->count > 1)
			body->capset = MAX(word[1] & 0xff, GPU_CAPSET_VIRGL);
	} else if (record->type == GPU_TRANSFER_TO_HOST_2D && record->count > 3) {
		body->has_extent = true;
		body->extent = (struct extent){ word[2], word[3], 1 };
	} else if (gpu_is_transfer(record->type) && record->count > 5) {
		body->has_extent = true;
		body->extent = (struct extent){ word[3], word[4], word[5] };
	} else if (body->has_resource && resource_at > 0) {
		body->rectangle = (struct rectangle){ word[0], word[1], word[2], word[3] };
		body->has_scanout = gpu_sets_scanout(record->type) && word[4] < GPU_SCANOUTS;
		body->scanout = body->has_scanout ? word[4] : 0;
	}
}

uint64_t body_transfer_bytes(const struct body *body, uint32_t type,
			     const struct resource_shape *shape)
{
	const struct extent *box = &body->extent;

	if (!body->has_extent)
		return UNKNOWN;
	if (type == GPU_TRANSFER_TO_HOST_2D)
		return virgl_format_bytes(FORMAT_32_BITS, box->width, box->height, 1);
	if (!shape)
		return UNKNOWN;
	/* A buffer's box is in bytes, whatever its format. */
	if (shape->kind == RESOURCE_BUFFER)
		return box->width;
	return virgl_format_bytes(shape->format, box->width, box->height, box->depth);
}
