/*
 * The virtio-gpu protocol's codes, as in the virtio specification. They are spelt out here because
 * the build machine's kernel headers may be older than the guest.
 */
#pragma once

#include <stdbool.h>

#include "shared/text.h"

enum gpu_queue_index {
	GPU_CONTROL,
	GPU_CURSOR,
	GPU_QUEUES
};

#define GPU_FLAG_FENCE 0x1
#define GPU_FLAG_RING 0x2 /* the fence is on a context's own timeline */
#define GPU_SCANOUTS 16

#define GPU_COMMANDS(X)                   \
	X(GET_DISPLAY_INFO, 0x100)        \
	X(RESOURCE_CREATE_2D, 0x101)      \
	X(RESOURCE_UNREF, 0x102)          \
	X(SET_SCANOUT, 0x103)             \
	X(RESOURCE_FLUSH, 0x104)          \
	X(TRANSFER_TO_HOST_2D, 0x105)     \
	X(RESOURCE_ATTACH_BACKING, 0x106) \
	X(RESOURCE_DETACH_BACKING, 0x107) \
	X(GET_CAPSET_INFO, 0x108)         \
	X(GET_CAPSET, 0x109)              \
	X(GET_EDID, 0x10a)                \
	X(RESOURCE_ASSIGN_UUID, 0x10b)    \
	X(RESOURCE_CREATE_BLOB, 0x10c)    \
	X(SET_SCANOUT_BLOB, 0x10d)        \
	X(CTX_CREATE, 0x200)              \
	X(CTX_DESTROY, 0x201)             \
	X(CTX_ATTACH_RESOURCE, 0x202)     \
	X(CTX_DETACH_RESOURCE, 0x203)     \
	X(RESOURCE_CREATE_3D, 0x204)      \
	X(TRANSFER_TO_HOST_3D, 0x205)     \
	X(TRANSFER_FROM_HOST_3D, 0x206)   \
	X(SUBMIT_3D, 0x207)               \
	X(RESOURCE_MAP_BLOB, 0x208)       \
	X(RESOURCE_UNMAP_BLOB, 0x209)     \
	X(UPDATE_CURSOR, 0x300)           \
	X(MOVE_CURSOR, 0x301)

/* OK_RESOURCE_PLANE_INFO is crosvm's. */
#define GPU_REPLIES(X)                     \
	X(OK_NODATA, 0x1100)               \
	X(OK_DISPLAY_INFO, 0x1101)         \
	X(OK_CAPSET_INFO, 0x1102)          \
	X(OK_CAPSET, 0x1103)               \
	X(OK_EDID, 0x1104)                 \
	X(OK_RESOURCE_UUID, 0x1105)        \
	X(OK_MAP_INFO, 0x1106)             \
	X(OK_RESOURCE_PLANE_INFO, 0x11ff)  \
	X(ERR_UNSPEC, 0x1200)              \
	X(ERR_OUT_OF_MEMORY, 0x1201)       \
	X(ERR_INVALID_SCANOUT_ID, 0x1202)  \
	X(ERR_INVALID_RESOURCE_ID, 0x1203) \
	X(ERR_INVALID_CONTEXT_ID, 0x1204)  \
	X(ERR_INVALID_PARAMETER, 0x1205)

#define GPU_AS_CODE(name, code) GPU_##name = (code),
enum gpu_code {
	GPU_COMMANDS(GPU_AS_CODE) GPU_REPLIES(GPU_AS_CODE)
};

#define GPU_FEATURE_VIRGL 0x1 /* the device can do 3D of any kind */

/* A capability set is the protocol that a context speaks. */
enum gpu_capset {
	GPU_CAPSET_UNKNOWN,
	GPU_CAPSET_VIRGL,
	GPU_CAPSET_VIRGL2,
	GPU_CAPSET_GFXSTREAM,
	GPU_CAPSET_VENUS,
	GPU_CAPSET_CROSS_DOMAIN,
	GPU_CAPSET_NATIVE,
};

/* Unknown ones come out as "capset-N" and "bit-N". */
struct text gpu_capset_name(unsigned int capset);
struct text gpu_feature_name(unsigned int bit);
/* Unknown codes come out in hex. */
struct text gpu_command_name(uint32_t type);
struct text gpu_reply_name(uint32_t reply);
const char *gpu_queue_name(unsigned int queue);
/* Could @reply be the answer to a command of @type? */
bool gpu_reply_fits(uint32_t reply, uint32_t type);

static inline bool gpu_is_error(uint32_t reply)
{
	return reply >= GPU_ERR_UNSPEC;
}

static inline bool gpu_is_transfer(uint32_t type)
{
	return type == GPU_TRANSFER_TO_HOST_2D || type == GPU_TRANSFER_TO_HOST_3D ||
	       type == GPU_TRANSFER_FROM_HOST_3D;
}

static inline bool gpu_creates_resource(uint32_t type)
{
	return type == GPU_RESOURCE_CREATE_2D || type == GPU_RESOURCE_CREATE_3D ||
	       type == GPU_RESOURCE_CREATE_BLOB;
}

static inline bool gpu_sets_scanout(uint32_t type)
{
	return type == GPU_SET_SCANOUT || type == GPU_SET_SCANOUT_BLOB;
}
