/*
 * The processes that may draw, and what their cgroups do to them. One that has a virtio-gpu open is
 * found by its open files: all processes are checked at the start, and later only those that queue
 * a command. (debugfs has a list too, but it misses files that were passed on or inherited.) One
 * that draws in software is found when it wakes a process of the first kind, its display server.
 */
#pragma once

#include <time.h>

#include "collector/live/system/cgroup.h"
#include "collector/live/system/devices.h"

#define CLIENTS_MAX 256
#define CLIENTS_BUCKETS 1024
#define CLIENTS_CANDIDATES 128

struct client {
	int32_t pid;
	bool has_device;
	uint64_t seen_ns; /* when it was last a candidate */
	clockid_t cpu_clock;
	uint64_t cpu_ns;
	bool is_running; /* cpu_ns rose in the last round */
	bool unscanned; /* it has run since waiters.c last looked at its threads */
	struct cgroup_state cgroup;
};

/* Starts zeroed. */
struct clients {
	struct client list[CLIENTS_MAX];
	unsigned int count;
	uint64_t missed; /* because the list was full */
	bool may_serve[CLIENTS_BUCKETS]; /* a client with the device has a pid with this hash */
	/* Indexed by a hash of the tid, so that a thread's every event does not cost a check. */
	struct candidate {
		int32_t tid;
		bool submits;
		uint64_t checked_ns; /* 0: not yet */
	} candidates[CLIENTS_CANDIDATES];
};

void clients_scan(struct clients *clients, const struct devices *devices);
/* The thread of @event has queued a command if @submits, and otherwise woken a server. */
void clients_note(struct clients *clients, const struct event *event, bool submits);

static inline void clients_note_waking(struct clients *clients, const struct event *event)
{
	if (unlikely(clients->may_serve[(uint32_t)event->task.tid % CLIENTS_BUCKETS]) &&
	    event->irq == IRQ_NONE)
		clients_note(clients, event, false);
}

/* Adds new clients, drops those that have gone, and adds EVENT_THROTTLED facts. */
void clients_poll(struct clients *clients, const struct devices *devices, struct facts *facts,
		  uint64_t time_ns, bool gpu_is_idle);
struct client *clients_find(struct clients *clients, int32_t pid);
bool clients_has_device_open(const struct devices *devices, int32_t pid);
