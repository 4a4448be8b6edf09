/*
 * Walks back from the end of a gap through the threads' history, and charges each moment to what
 * the frame was then waiting for. A thread's sleep is charged to whatever its waker was doing
 * meanwhile, and the walk then returns to the sleeper.
 */
#pragma once

#include "analyzer/hitches/culprit.h"
#include "analyzer/hitches/replies.h"
#include "analyzer/trackers/trackers.h"

struct walk {
	const struct trackers *trackers;
	const struct replies *replies;
	struct actor own; /* the thread that makes the stream's frames, or nobody */
	bool is_console; /* the kernel makes the frames, whenever some task prints */
	/*
	 * Stay with the first client that is met, and do not return to the compositor. This finds a
	 * client's hitch when timers and other clients kept waking the compositor.
	 */
	bool follows_client;
	uint64_t since_ns;

	/* Results and working state, which must start as zeros. */
	struct breakdown breakdown;
	uint64_t until_ns, now_ns; /* where it started, and how far back it has come */
	unsigned int work, depth;
};

/* Each walks back to walk->since_ns. The first starts at the reply that ended a frame. */
void walk_from_reply(struct walk *walk, const struct reply *reply);
void walk_from_thread(struct walk *walk, int32_t tid, uint64_t until_ns);
/* The program's thread that queued @command, or had a kernel worker queue it; or 0. */
int32_t walk_to_origin(const struct trackers *trackers, const struct command *command);
