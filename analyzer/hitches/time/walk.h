/*
 * Walks back from the end of a gap through the threads' history, and charges each moment to what
 * the frame was then waiting for. A thread's sleep is charged to whatever its waker was doing
 * meanwhile, and the walk then returns to the sleeper.
 */
#pragma once

#include "analyzer/hitches/time/breakdown.h"
#include "analyzer/hitches/time/sleep_facts.h"
#include "analyzer/hitches/time/sleeps.h"
#include "analyzer/hitches/time/withheld.h"

#define WAYPOINTS_MAX 12
/* A display server that has since slept or shown a frame this often kept no client waiting. */
#define SERVER_TURNS 4

/* All that a walk reads. */
struct evidence {
	const struct trackers *trackers;
	struct replies replies;
	struct sleep_facts facts;
	struct withheld_time withheld;
};

/* Where a walk starts, and the threads that it is known to pass through. */
struct route {
	struct actor own; /* the thread that makes the frames, or nobody */
	bool is_console; /* the kernel makes the frames, whenever some task prints */
	bool is_shown; /* the frames reach a screen, so a fence that one follows was waited for */
	const struct reply *reply; /* that ended the gap; or NULL, to start at the first waypoint */
	/* The latest first. The walk follows each thread from its time back to the next one's. */
	struct waypoint {
		int32_t tid;
		uint64_t time_ns;
	} waypoints[WAYPOINTS_MAX];
	unsigned int waypoint_count;
	struct gpu_wait gpu_wait;
};

/* From the end of @route back to @since_ns. */
void walk_route(const struct evidence *evidence, const struct route *route, uint64_t since_ns,
		struct breakdown *breakdown);
/* The same along one thread. */
void walk_one_thread(const struct evidence *evidence, const struct actor *own, int32_t tid,
		     uint64_t since_ns, uint64_t until_ns, struct breakdown *breakdown);
