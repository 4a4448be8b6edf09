/* The virtio-gpu devices, and what is known of them. updates.h takes their commands and replies. */
#pragma once

#include "analyzer/trackers/gpu/fences.h"
#include "analyzer/trackers/gpu/frames.h"
#include "analyzer/trackers/gpu/probes.h"
#include "analyzer/trackers/gpu/queue.h"
#include "analyzer/trackers/gpu/ranking.h"

#define GPU_DEVICES_MAX 16
/* The driver gives a context the lowest free id. */
#define GPU_CONTEXT_IDS_MAX 256

struct device {
	int32_t number;
	unsigned int index; /* in gpu.devices */
	struct queue queues[GPU_QUEUES];
	struct objects objects;
	struct frames frames;
	struct event_master master;
	bool has_features;
	uint64_t features, capsets; /* as in struct event_features */
	uint64_t capsets_used; /* the kinds of context that have had commands, unknown included */
	/* By context id: how many fences with may_park in a row were answered promptly. */
	uint8_t prompt_fences[GPU_CONTEXT_IDS_MAX];
	bool restart_known; /* EVENT_DEVICE reported it, so the old objects are already gone */
};

struct stuck_task {
	uint64_t seen_ns; /* 0 if there is none */
	struct event_stuck fact;
};

struct gpu {
	struct device *devices[GPU_DEVICES_MAX];
	unsigned int device_count;
	struct probes probes;
	bool probed; /* the probe is installed, or has records in this trace */
	char unprobed_reason[FACT_TEXT_SIZE];
	struct stuck_task stuck[GPU_DEVICES_MAX + 1]; /* by device index; last: device unknown */
	struct ranking slowest, transfers, largest_transfers;
	struct fences fences;

	/* Gets each command that will never be paired. */
	void (*abandoned)(void *context, const struct command *command);
	void *context;
	struct host_trace *host_trace; /* or NULL */
	void (*correct)(struct command *command); /* by that log, as it is answered; or NULL */
	struct sched *sched;
	struct timeline *timeline;
	struct anomalies *anomalies;
};

void gpu_init(struct gpu *gpu, struct sched *sched, struct timeline *timeline, size_t top);
void gpu_exit(struct gpu *gpu);

/* Takes any event but a queue or response event, and ignores those that are not about the GPU. */
void gpu_note(struct gpu *gpu, const struct event *event);
/* Offers an answered command to the rankings. */
void gpu_rank(struct gpu *gpu, const struct command *command);
void gpu_tick(struct gpu *gpu);
/* Passes the commands that are still open to abandoned(), and keeps them. */
void gpu_list_open(const struct gpu *gpu);
/* Notes a hole from @since_ns until now, unless a marked loss explains it. */
void gpu_note_hole(struct gpu *gpu, unsigned int needs, uint64_t since_ns);
/* Calls blame_note_other_work() for every queue. */
void gpu_note_other_work(struct gpu *gpu, int32_t tid);
/* Other events have proved to be missing just now, so the replies that are due may be too. */
void gpu_suspect_replies(struct gpu *gpu);
/* Whether the host has answered on the control queue, and still never on the cursor queue. */
bool gpu_ignores_cursor(const struct device *device);
/* Is the host known to hold a command that it should answer soon? */
bool gpu_awaits_reply(const struct gpu *gpu);
/* Finds or adds virtio@number. NULL if there is no room for it. */
struct device *gpu_device_get(struct gpu *gpu, int32_t number);
/* The index of virtio@number in gpu.devices, or GPU_DEVICES_MAX if it has not been seen. */
unsigned int gpu_device_index(const struct gpu *gpu, int32_t number);
/* Iterates by device number. Pass NULL to get the first; returns NULL after the last. */
const struct device *gpu_next_device(const struct gpu *gpu, const struct device *after);
