/*
 * The running kernel's events, in time order. The caller works in rounds. Each round checks the
 * trace instance, adds facts, and gives every event up to a moment ago. Use it from one thread.
 */
#pragma once

#include <poll.h>

#include "collector/pages/merge.h"

/* An event is stamped before it can be read, and its vCPU may be descheduled in between. */
#define LIVE_MARGIN_NS (20 * NS_PER_MS)

struct clients;
struct live;

struct live_config {
	bool sched, probe, input, uring;
	size_t buffer_bytes; /* for each CPU; 0 to choose */

	/* A message for the user. */
	void (*notice)(void *context, const char *text);
	/* Each page, as it enters the merge. The last stream is that of the facts. */
	void (*page)(void *context, unsigned int stream, const void *page);
	/* Called when the catalog has grown, before any page that needs the new formats. */
	void (*learnt)(void *context);
	void *context;
};

struct live_health {
	bool uring;
	uint64_t read_calls, repairs, buffer_bytes;
	uint64_t unwatched; /* times that a process or a blocked thread found its list full */
	struct merge_counters merge;
};

struct live_buffer {
	uint64_t bytes; /* 0 if the CPU has no buffer */
	uint64_t pages, high_water_bytes;
};

/* Before any thread starts. Tracing is off until live_start(). */
int live_open(struct live **live, const struct live_config *config, struct problem *problem);
/* Starts two threads, which inherit the signal mask. Returns the time of the start. */
uint64_t live_start(struct live *live);
/*
 * Leaves tracefs as it was, and runs at exit() if it has not been called. The figures and the
 * catalog stay valid until live_free().
 */
int live_close(struct live *live, struct problem *problem);
void live_free(struct live *live);

const struct catalog *live_catalog(const struct live *live);
unsigned int live_cpu_count(const struct live *live);
/* Fills one for each CPU. It polls ready when that buffer is filling and needs an early round. */
void live_fill_pollfds(const struct live *live, struct pollfd *fds);

/* A round is due this often, even with no events. Each round adds a heartbeat. */
uint64_t live_tick_ns(const struct live *live);

struct live_wake {
	uint64_t due_ns; /* when the caller asked to be woken */
	bool filling; /* one of the descriptors was ready */
	bool asked; /* a snapshot is wanted, so check now that tracing still works */
	bool stalled; /* a device is hung, so look for threads that are stuck on it */
	bool last; /* stops tracing, and gives all that is left */
};

/* Returns the time up to which this round's events are complete. */
uint64_t live_begin_round(struct live *live, const struct live_wake *wake);
/* Up to @room events; 0 at the end of the round. */
size_t live_read(struct live *live, struct event *events, size_t room);
/* Adds a fact that the caller has learnt, between rounds. The next live_read() gives it. */
void live_add_fact(struct live *live, struct event fact);
/*
 * Adds a fact that is known to hold only at its own time, and so keeps that. Such facts come in
 * time order. One from before the last round's end is too late, and is dropped.
 */
void live_add_dated_fact(struct live *live, const struct event *fact);
/* The processes that may draw; see clients.h. */
const struct clients *live_clients(const struct live *live);

struct live_health live_health(const struct live *live);
struct live_buffer live_buffer(const struct live *live, unsigned int cpu);
