/* Splits an answered command's latency between the host and the guest. One for each queue. */
#pragma once

#include "analyzer/trackers/gpu/pairing.h"
#include "analyzer/trackers/sched/sched.h"

#define BLAME_RECENT 16

struct blame {
	/* The replies that one worker has handled without sleeping. */
	struct {
		int32_t worker_tid;
		uint64_t first_ns, last_ns;
		uint64_t wait_from_ns, wait_until_ns, waited_ns; /* for a CPU, before the first */
		struct who holder;
		bool moved_on; /* since its last reply, it has shown that it is at other work */
	} batch;
	uint64_t blocked_ns; /* since when the worker has been blocked inside a reply; or 0 */

	/* The last commands that the host worked on for 1 ms or more, and when it did. */
	struct served {
		struct command_ref command; /* none, if the replies do not show which one it was */
		uint64_t queued_ns, from_ns, until_ns, batch_ns;
	} served[BLAME_RECENT];
	uint64_t served_count, host_done_ns;
};

/* Call for every reply, paired or not, before blame_split(). @worker traced the reply. */
void blame_note_reply(struct blame *blame, const struct sched *sched, const struct task *worker);
/* Thread @tid submits a command or waits for a fence, which no handler of a reply does. */
void blame_note_other_work(struct blame *blame, int32_t tid);
/* Updates blocked_ns. */
void blame_tick(struct blame *blame, const struct sched *sched, const struct pairing *pairing);
/* Fills in the command's split, CPU holder and predecessor. */
void blame_split(struct blame *blame, const struct sched *sched, struct pending *answered);
