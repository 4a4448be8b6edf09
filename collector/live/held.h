/*
 * Finds threads of the GPU's clients that stay stopped or blocked, for EVENT_HELD. The trace names
 * the candidates at almost no cost, and /proc confirms them and says where they wait. A scan of
 * /proc finds those that the trace cannot: at the start, after lost events, and with --no-sched.
 */
#pragma once

#include "collector/live/clients.h"

#define HELD_MAX 256
#define HELD_BUCKETS 1024

struct held_thread {
	struct event_held fact; /* its pid is 0 until /proc has confirmed it */
	uint64_t sleeps;
};

/* Starts zeroed. */
struct held {
	struct held_thread list[HELD_MAX];
	unsigned int count;
	uint16_t listed[HELD_BUCKETS]; /* how many entries have a tid with this hash */
	uint64_t lost_until_ns; /* switches before this may be missing from the trace */
	uint64_t missed; /* because the list was full */
	bool wants_scan;
};

void held_add(struct held *held, int32_t tid, uint64_t since_ns);
void held_remove(struct held *held, int32_t tid);

static inline void held_note_switch(struct held *held, const struct event *event)
{
	const struct event_switch *sw = &event->sw;

	if (unlikely(held->listed[(uint32_t)sw->next_tid % HELD_BUCKETS]))
		held_remove(held, sw->next_tid);
	if (unlikely(sw->prev_state == END_BLOCKED || sw->prev_state == END_STOPPED))
		held_add(held, sw->prev_tid, event->time_ns);
}

/* Looks at the threads of each client that has run since the last scan. */
void held_scan(struct held *held, struct clients *clients);
/* Adds a fact for each thread that is still held. Call it after the events up to @time_ns. */
void held_poll(struct held *held, struct clients *clients, const struct devices *devices,
	       struct facts *facts, uint64_t time_ns);
