/* One command as QEMU's own trace shows it. It passes from the collector to the analyzer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A log may hold several devices, and several runs of QEMU. */
#define HOST_QUEUES_MAX 64

/* The moments in a command's life on the host, in the order in which they come. */
enum host_moment {
	HOST_POPPED, /* QEMU took it from the ring */
	HOST_STARTED,
	HOST_ENDED, /* the work is done, though its fence may be open */
	HOST_ANSWERED,
	HOST_MOMENTS
};

struct host_command {
	uint64_t time_ns[HOST_MOMENTS]; /* on the host's clock; 0 if the log does not have it */
	uint64_t index; /* its place among the commands of its queue */
	uint64_t vdev; /* tells which queues belong to one device; 0 if unknown */
	uint64_t fence_id; /* this and the next three are 0 where the log does not say */
	uint32_t type, context, resource;
	uint8_t queue; /* below HOST_QUEUES_MAX, numbered as they are found */
	bool is_cursor;
	bool notified; /* QEMU raised an interrupt for its reply */
};
