/*
 * Threads that stay stopped, frozen or blocked, for the facts HELD and BLOCKED, and those that wait
 * in a hang of the device whose start we did not see, for STUCK. The trace names most of them at
 * almost no cost, and /proc confirms them and says where they wait. Scans of /proc find the rest.
 */
#pragma once

#include "collector/live/system/clients.h"

#define WAITERS_MAX 256
#define WAITERS_BUCKETS 1024

struct waiter {
	struct event_held fact; /* its pid is 0 until /proc has confirmed it */
	uint64_t sleeps; /* how often it had gone to sleep when last seen, or UNKNOWN */
	bool has_device;
	uint64_t stuck_ns; /* when a scan found it waiting for the device, or 0 */
	int32_t device; /* that one, or -1 if it cannot be told */
};

/* Starts zeroed. */
struct waiters {
	struct waiter list[WAITERS_MAX]; /* oldest first */
	unsigned int count;
	uint16_t listed[WAITERS_BUCKETS]; /* how many entries have a tid with this hash */
	uint64_t lost_until_ns; /* switches before this may be missing from the trace */
	uint64_t missed; /* for want of room */
	bool wants_scan; /* of the clients */
	bool any_stuck; /* a thread or a fence */
	bool has_wchan; /* some kernels hide it, and then no stuck thread can be found */
};

void waiters_note_sleep(struct waiters *waiters, int32_t tid, uint64_t time_ns);
void waiters_note_run(struct waiters *waiters, int32_t tid, uint64_t time_ns);

static inline void waiters_note_switch(struct waiters *waiters, const struct event *event)
{
	const struct event_switch *sw = &event->sw;

	if (unlikely(waiters->listed[(uint32_t)sw->next_tid % WAITERS_BUCKETS]))
		waiters_note_run(waiters, sw->next_tid, event->time_ns);
	if (unlikely(sw->prev_state == END_BLOCKED || sw->prev_state == END_STOPPED))
		waiters_note_sleep(waiters, sw->prev_tid, event->time_ns);
}

/* Looks at every thread for one that is stuck. Given @facts, adds an EVENT_THREAD for each. */
void waiters_scan_all(struct waiters *waiters, struct devices *devices, struct facts *facts,
		      uint64_t time_ns);
/* Looks at the threads of the clients that have run since: the frozen ones, or @every one. */
void waiters_scan_clients(struct waiters *waiters, struct clients *clients, bool every);
/* Adds the facts for all that still wait. Call it after the events up to @time_ns. */
void waiters_poll(struct waiters *waiters, struct clients *clients, struct devices *devices,
		  struct facts *facts, uint64_t time_ns);
