/* The devices that are bound to virtio_gpu, from sysfs and debugfs. Nothing here blocks. */
#pragma once

#include "collector/live/facts.h"
#include "shared/virtio_gpu.h"

#define DEVICES_MAX 16

struct bound_device {
	int32_t number; /* virtioN */
	int32_t card, render; /* cardN and renderDN, or -1 */
	uint64_t inode; /* of its link in the driver's directory: new with each bind */
	struct event_features features;
	bool asked_capsets;
	int32_t master_pid;
	bool masterless; /* at the last poll */
	uint64_t overdue_ns; /* since when a fence is known to have been pending, or 0 */
	uint64_t signalled_fence; /* the last one that was signalled by then */

	/* Kept by display.c. */
	uint64_t answered_ns, modes_read_ns; /* the latter is 0 while a read is due */
	uint32_t refresh_mhz[GPU_SCANOUTS];
};

/* Starts zeroed. */
struct devices {
	struct bound_device bound[DEVICES_MAX];
	unsigned int count;
	bool polled;
};

bool devices_have_driver(void);
/* Adds facts for binds, unbinds, features and new DRM masters, dated at @since_ns. */
void devices_poll(struct devices *devices, struct facts *facts, uint64_t since_ns, bool masters);
struct bound_device *devices_find(struct devices *devices, int32_t number);
/* Whether @path, such as /dev/dri/card0, is a node of one of the devices. */
bool devices_own_node(const struct devices *devices, const char *path);
bool devices_have_master(const struct devices *devices, int32_t pid);

/* Clears overdue_ns where fences have moved on. With @anew, sets it where one is pending now. */
void devices_watch_fences(struct devices *devices, bool anew);
/* Whether its fences are signalled in order, which per-context timelines would break. */
bool device_has_one_timeline(const struct bound_device *device);
