/* The devices that are bound to virtio_gpu, from sysfs and debugfs. Nothing here blocks. */
#pragma once

#include "collector/live/facts.h"

#define DEVICES_MAX 16

struct bound_device {
	int32_t number, card; /* virtioN, and cardN or -1 */
	uint64_t inode; /* of its link in the driver's directory: new with each bind */
	int32_t master_pid;
	bool masterless; /* at the last poll */
};

/* Starts zeroed. */
struct devices {
	struct bound_device bound[DEVICES_MAX];
	unsigned int count;
	bool polled;
};

bool devices_have_driver(void);
/* Adds facts for binds, unbinds and new DRM masters, which happened after @since_ns. */
void devices_poll(struct devices *devices, struct facts *facts, uint64_t since_ns, bool masters);
/* The last fence that was signalled, if a later one is still pending; or else UNKNOWN. */
uint64_t device_overdue_fence(const struct bound_device *device);
/* Whether its fences are signalled in order, which per-context timelines would break. */
bool device_has_one_timeline(const struct bound_device *device);
