/*
 * QEMU's log, joined to the commands of a recording. It is filled from the log and from a first
 * pass over the recording; the real analysis then looks commands up in it. So nothing that the host
 * did is an event, and none of it can be taken for a sign of life in the guest.
 */
#pragma once

#include "analyzer/host/match.h"
#include "analyzer/trackers/gpu.h"

struct host_trace {
	const char *path;
	struct logged_queue {
		struct disk_array commands; /* struct host_command */
		uint64_t vdev;
		bool is_cursor, taken;
	} logged[HOST_QUEUES_MAX];
	struct traced_device {
		int32_t number;
		struct disk_array queues[GPU_QUEUES]; /* struct guest_command */
	} devices[GPU_DEVICES_MAX];
	unsigned int device_count;
	uint64_t commands; /* this and the alignment are those of the control queues */
	struct alignment alignment;
};

/* @path must outlive it. */
struct host_trace *host_trace_new(const char *path);
void host_trace_free(struct host_trace *trace);

/* Callbacks for host_log_read() and for the first pass's listener. @context is the trace. */
void host_trace_add_logged(void *context, const struct host_command *command);
void host_trace_add_step(void *context, const struct gpu_step *step);
/* Call once, when both sides are in. It fails if the log is not of this recording's run. */
int host_trace_match(struct host_trace *trace, struct problem *problem);

/* The index of the first command in @queue that was queued at @time_ns or later. */
uint64_t host_trace_seek(struct disk_array *queue, uint64_t time_ns);
/* False if the log does not have @command, or there is no log. */
bool host_trace_find(const struct command *command, struct guest_command *found);
