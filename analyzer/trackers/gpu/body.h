/* Decodes the start of a command's payload, as recorded by the cmd_body kprobe. */
#pragma once

#include "shared/event.h"
#include "shared/virtio_gpu.h"

enum resource_kind {
	RESOURCE_2D,
	RESOURCE_3D,
	RESOURCE_BUFFER,
	RESOURCE_BLOB
};

struct extent {
	uint32_t width, height, depth;
};

struct rectangle {
	uint32_t x, y, width, height;
};

struct resource_shape {
	enum resource_kind kind;
	uint32_t format; /* 0 if it has none, or the record is too short */
	struct extent extent;
	uint64_t bytes; /* or UNKNOWN */
};

struct body {
	bool has_resource, has_extent, has_scanout;
	uint32_t resource, scanout;
	struct rectangle rectangle; /* of a flush or a scanout */
	struct extent extent; /* of a transfer */
	struct resource_shape shape; /* of a new resource */
	char name[FACT_TEXT_SIZE]; /* of a new context */
	enum gpu_capset capset; /* likewise */
};

/* @record may be NULL, or too short for some fields: those stay unknown. */
void body_parse(struct body *body, const struct event_body *record);
/* The size of a transfer, or UNKNOWN. @shape is NULL if the resource's creation was not seen. */
uint64_t body_transfer_bytes(const struct body *body, uint32_t type,
			     const struct resource_shape *shape);
