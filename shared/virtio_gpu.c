#include "shared/virtio_gpu.h"

#include <stdio.h>

#include "shared/util.h"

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

static struct text name_or_number(const char *name, const char *prefix, unsigned int number)
{
	struct text text;

	if (name)
		snprintf(text.s, sizeof(text.s), "%s", name);
	else
		snprintf(text.s, sizeof(text.s), "%s-%u", prefix, number);
	return text;
}

struct text gpu_capset_name(unsigned int capset)
{
	static const char *const names[] = { NULL,    "virgl",	      "virgl2", "gfxstream",
					     "venus", "cross-domain", "native" };

	return name_or_number(capset < ARRAY_SIZE(names) ? names[capset] : NULL, "capset", capset);
}

struct text gpu_feature_name(unsigned int bit)
{
	static const char *const names[] = { "virgl", "edid",	      "uuid",
					     "blob",  "context-init", "blob-alignment" };

	return name_or_number(bit < ARRAY_SIZE(names) ? names[bit] : NULL, "bit", bit);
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
