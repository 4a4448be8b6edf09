/* Runs the helper process, and trusts nothing that it says. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "collector/stacks/maps.h"
#include "collector/stacks/protocol.h"

struct whole_stack {
	size_t depth;
	struct stack_frame frames[STACK_DEPTH_MAX]; /* the innermost first */
};

/* Starts zeroed, which is not running. */
struct helper {
	pid_t pid;
	int socket;
};

/* Forks it, which is quicker than the later start of a new program. Call it before any thread. */
void helper_start(struct helper *helper);
void helper_stop(struct helper *helper);
/*
 * Appends each sample's frames in user space to its entry in @stacks, which has at most
 * SAMPLE_KERNEL_DEPTH so far. Starts the helper if need be. Gives up soon after @cancelled is set.
 */
enum stack_failure helper_unwind(struct helper *helper, const struct maps *maps,
				 const struct sample *samples, struct whole_stack *stacks,
				 size_t count, const atomic_bool *cancelled);
