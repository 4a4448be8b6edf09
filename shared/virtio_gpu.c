#include "shared/virtio_gpu.h"

#include <stdio.h>

#define AS_CASE(name, code) \
	case code:          \
		return (struct text){ #name };

static struct text in_hex(uint32_t code)
{
	struct text text;

	snprintf(text.s, sizeof(text.s), "0x%x", code);
	return text;
}

struct text gpu_command_name(uint32_t type)
{
	switch (type) {
		GPU_COMMANDS(AS_CASE)
	default:
		return in_hex(type);
	}
}

struct text gpu_reply_name(uint32_t reply)
{
	switch (reply) {
		GPU_REPLIES(AS_CASE)
	default:
		return in_hex(reply);
	}
}

const char *gpu_queue_name(unsigned int queue)
{
	return queue == GPU_CONTROL ? "control" : "cursor";
}

bool gpu_reply_fits(uint32_t reply, uint32_t type)
{
	switch (reply) {
	case GPU_OK_DISPLAY_INFO:
		return type == GPU_GET_DISPLAY_INFO;
	case GPU_OK_CAPSET_INFO:
		return type == GPU_GET_CAPSET_INFO;
	case GPU_OK_CAPSET:
		return type == GPU_GET_CAPSET;
	case GPU_OK_EDID:
		return type == GPU_GET_EDID;
	case GPU_OK_RESOURCE_UUID:
		return type == GPU_RESOURCE_ASSIGN_UUID;
	case GPU_OK_MAP_INFO:
		return type == GPU_RESOURCE_MAP_BLOB;
	default:
		return true;
	}
}
