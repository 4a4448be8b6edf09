/* What QEMU's log says about one command. Without a log, or a match, it says nothing. */
#pragma once

#include "analyzer/host/trace.h"

#define MEANWHILE_MAX 3

/* Part N ends at moment N of enum host_moment, and the last at the guest's response event. */
enum host_part {
	HOST_PICKUP,
	HOST_QUEUED,
	HOST_WORK,
	HOST_FENCE,
	HOST_DELIVERY,
	HOST_PART_COUNT
};

/* QEMU's work during some stretch of time, by process and type of command. */
struct meanwhile {
	uint64_t work_ns;
	struct host_work {
		struct command_ref command; /* the longest of them */
		uint64_t count, work_ns, longest_ns;
	} most[MEANWHILE_MAX]; /* most work first; unused entries are zero */
};

struct host_explanation {
	uint64_t part_ns[HOST_PART_COUNT]; /* UNKNOWN from the first that has no end in the log */
	struct meanwhile meanwhile; /* the work on other commands while this one was open */
};

void host_split(const struct guest_command *known, uint64_t part_ns[HOST_PART_COUNT]);
/* Leaves out the work on @except, which may be NULL. */
struct meanwhile host_meanwhile(struct host_trace *trace, const struct guest_command *except,
				uint64_t from_ns, uint64_t until_ns);
/* Did that work take most of @length_ns? */
bool meanwhile_fills(const struct meanwhile *meanwhile, uint64_t length_ns);
/* A command that the guest never sees answered is open until @now_ns. */
bool host_explain(const struct command *command, uint64_t now_ns,
		  struct host_explanation *explanation);
/* Replaces the guess at what an answered command waited behind with what the log shows. */
void host_correct(struct command *command);
