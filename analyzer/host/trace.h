/*
 * QEMU's log, joined to the commands of a recording. It is filled from the log and from a first
 * pass over the recording; the real analysis then looks commands up in it. So nothing that the host
 * did is an event, and none of it can be taken for a sign of life in the guest.
 */
#pragma once

#include "analyzer/host/match.h"
#include "analyzer/trackers/gpu/command.h"

#define HOST_DEVICES_MAX 16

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
	} devices[HOST_DEVICES_MAX];
	unsigned int device_count;
	/* Of the control queues. */
	uint64_t commands, prompt_replies;
	struct alignment alignment;
};

/* @path must outlive it. */
struct host_trace *host_trace_new(const char *path);
void host_trace_free(struct host_trace *trace);

/* The callback for host_log_read(); @context is the trace. */
void host_trace_add_logged(void *context, const struct host_command *command);
/* Takes each command of the recording when it is queued, and again when it is answered. */
void host_trace_add_recorded(struct host_trace *trace, const struct command *command);
/* Call once, when both sides are in. It fails if the log is not of this recording's run. */
int host_trace_match(struct host_trace *trace, struct problem *problem);

/* The index of the first command in @queue that was queued at @time_ns or later. */
uint64_t host_trace_seek(struct disk_array *queue, uint64_t time_ns);
/* False if the log does not have @command, or there is no log. */
bool host_trace_find(const struct command *command, struct guest_command *found);
