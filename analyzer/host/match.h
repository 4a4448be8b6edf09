/* Pairs the commands of a guest's queue with those of a queue in QEMU's log, and aligns clocks. */
#pragma once

#include "analyzer/trackers/sched/tasks.h"
#include "shared/host_command.h"
#include "shared/io/disk_array.h"

/* Fewer commands than this could fit any log by chance. */
#define MATCH_COMMANDS_MIN 24

/* The host's clock minus the guest's lay between these, at the guest's time @at_ns. */
struct offset {
	int64_t low_ns, high_ns;
	uint64_t at_ns;
};

/* A command of the recording, and what the log adds to it. */
struct guest_command {
	uint64_t queued_ns, replied_ns; /* replied_ns is 0 without a reply */
	uint64_t seqno, fence_id;
	uint32_t type, context, resource;
	struct who owner;

	bool matched, notified;
	bool starts_afresh; /* its offset owes nothing to the commands before it */
	struct offset offset;
	uint64_t host_ns[HOST_MOMENTS]; /* on the guest's clock; 0 if unknown */
};

/* A command that took longer would fit at many places in the log. */
static inline bool match_is_prompt(const struct guest_command *command)
{
	return command->replied_ns && command->replied_ns - command->queued_ns < 50 * NS_PER_MS;
}

/* Where a run of commands that agree begins on both sides. */
struct anchor {
	uint64_t guest, host;
	uint64_t length; /* if @afresh, only of the commands that are evidence for the shift */
	struct offset offset; /* what is known before the run */
	bool afresh; /* nothing is */
	bool ambiguous; /* a run at another place is about as long */
};

struct alignment {
	uint64_t matched, clock_steps;
	uint64_t uncertainty_sum_ns, worst_uncertainty_ns;
	/* Between steps, the offset changed by drift_ns +- drift_error_ns in span_ns. */
	double drift_ns, drift_error_ns, span_ns;
};

/* @guest holds struct guest_command and @host struct host_command, each in the ring's order. */

/* The longest run with no offset given. Its length is 0 if it could be chance. */
struct anchor match_find(struct disk_array *guest, struct disk_array *host);
/*
 * Matches all that it can from @anchor on, and adds to @alignment. An anchor without a length only
 * gives the offset. False, with nothing matched, if the anchor turns out to be chance.
 */
bool match_follow(struct disk_array *guest, struct disk_array *host, struct anchor anchor,
		  struct alignment *alignment);
