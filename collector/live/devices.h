/* The devices bound to virtio_gpu, from sysfs, and what debugfs says of each. Nothing here blocks.
 */
#pragma once

#include "collector/live/facts.h"

#define DEVICES_MAX 16

struct bound_device {
	int32_t number, card; /* virtioN, and cardN or -1 */
	uint64_t inode; /* of its link in the driver's directory: new with each bind */
	int32_t master_pid;
	bool masterless; /* at the last look */
};

/* All zeros is one that has not looked yet. */
struct devices {
	struct bound_device bound[DEVICES_MAX];
	unsigned int count;
	bool looked;
};

bool devices_have_driver(void);
/* Tells @facts of binds, unbinds and new DRM masters, as of some time from @since_ns to now. */
void devices_poll(struct devices *devices, struct facts *facts, uint64_t since_ns, bool masters);
/* The last fence that came back, if a later one is still out; or else UNKNOWN. */
uint64_t device_overdue_fence(const struct bound_device *device);
/* Do its fences come back in order? Not once contexts can have timelines of their own. */
bool device_has_one_timeline(const struct bound_device *device);
