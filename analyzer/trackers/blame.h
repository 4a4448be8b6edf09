/* Splits an answered command's latency between the host and the guest. One for each queue. */
#pragma once

#include "analyzer/trackers/pairing.h"
#include "analyzer/trackers/sched.h"

#define BLAME_RECENT 16

struct blame {
	/* The replies that one worker has handled without sleeping. */
	struct {
		int32_t worker_tid;
		uint64_t first_ns, last_ns;
		uint64_t wait_from_ns, wait_until_ns, waited_ns; /* for a CPU, before the first */
		struct who holder;
	} batch;

	/* The last commands that the host worked on for 1 ms or more, and when it did. */
	struct {
		struct command_ref command;
		uint64_t queued_ns, from_ns, until_ns;
	} served[BLAME_RECENT];
	uint64_t served_count, host_done_ns;
};

/* Call for every reply, paired or not, before blame_split(). @worker traced the reply. */
void blame_note_reply(struct blame *blame, const struct sched *sched, const struct task *worker);
/* Fills in the command's split, CPU holder and predecessor. */
void blame_split(struct blame *blame, const struct sched *sched, struct pending *answered);
