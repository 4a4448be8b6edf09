/*
 * The processes that have a virtio-gpu open, and whether their cgroups throttle them. They are
 * found by their open files: all processes are checked at the start, and later only those that
 * queue a command. debugfs has a list too, but it misses files that were passed on or inherited.
 */
#pragma once

#include <time.h>

#include "collector/live/devices.h"

#define CLIENTS_MAX 256
#define CLIENTS_SUBMITTERS 128

struct client {
	int32_t pid;
	clockid_t cpu_clock;
	uint64_t cpu_ns;
	bool ran; /* set when cpu_ns rises, and cleared by held_scan() */
	bool has_quota;
	uint64_t cgroup_hash, throttled_us; /* as last read */
};

/* Starts zeroed. */
struct clients {
	struct client list[CLIENTS_MAX];
	unsigned int count;
	uint64_t missed; /* because the list was full */
	/* Indexed by a hash of the tid, so that a thread's every command does not cost a check. */
	struct {
		int32_t tid;
		uint64_t checked_ns; /* 0: not yet */
	} submitters[CLIENTS_SUBMITTERS];
};

void clients_scan(struct clients *clients, const struct devices *devices);
/* Takes an EVENT_GPU_QUEUE. */
void clients_note(struct clients *clients, const struct event *event);
/* Adds new submitters, drops processes that have exited, and adds EVENT_THROTTLED facts. */
void clients_poll(struct clients *clients, const struct devices *devices, struct facts *facts,
		  uint64_t time_ns, bool gpu_is_idle);
/* Whether @pid is listed, and still has a device open. */
bool clients_confirm(struct clients *clients, const struct devices *devices, int32_t pid);
