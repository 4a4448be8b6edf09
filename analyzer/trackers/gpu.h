/* Tracks the virtio-gpu devices: turns their events into commands, and finds each one's owner. */
#pragma once

#include "analyzer/trackers/frames.h"
#include "analyzer/trackers/probes.h"
#include "analyzer/trackers/queue.h"
#include "analyzer/trackers/ranking.h"

#define GPU_DEVICES_MAX 16

struct device {
	int32_t number;
	unsigned int index; /* in gpu.devices */
	struct queue queues[GPU_QUEUES];
	struct objects objects;
	struct frames frames;
	struct event_master master;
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
	struct ranking slowest, transfers;

	/* Gets each command that will never be paired. */
	void (*abandoned)(void *context, const struct command *command);
	void *context;
	struct host_trace *host_trace; /* or NULL */
	struct sched *sched;
	struct anomalies *anomalies;
};

/* The result of one queue or response event, for the rules and the exports. */
struct gpu_step {
	struct device *device;
	struct queue *queue;
	struct command command;
	uint32_t depth_before;
	uint64_t previous_event_ns, previous_reply_ns, full_since_ns; /* before this event */
	struct lifetime_fault fault;
	bool paired, is_frame;
	struct frame frame;
};

void gpu_init(struct gpu *gpu, struct sched *sched, size_t top);
void gpu_exit(struct gpu *gpu);

/* Each is false if the event was ignored. An unpaired reply's command has only its reply code. */
bool gpu_queued(struct gpu *gpu, const struct event *event, struct gpu_step *step);
bool gpu_replied(struct gpu *gpu, const struct event *event, struct gpu_step *step);
/* Takes GPU_BODY, LOSS, GAP, HEARTBEAT, DEVICE, MASTER, STUCK and PROBE. */
void gpu_note(struct gpu *gpu, const struct event *event);
void gpu_waited(struct gpu *gpu, const struct cpu_wait *wait);
void gpu_tick(struct gpu *gpu);
/* Passes the commands that are still open to abandoned(), and keeps them. */
void gpu_list_open(const struct gpu *gpu);
/* Is the host holding a command that it should answer soon? */
bool gpu_awaits_reply(const struct gpu *gpu);
/* The index of virtio@number in gpu.devices, or GPU_DEVICES_MAX if it has not been seen. */
unsigned int gpu_device_index(const struct gpu *gpu, int32_t number);
/* Iterates by device number. Pass NULL to get the first; returns NULL after the last. */
const struct device *gpu_next_device(const struct gpu *gpu, const struct device *after);
