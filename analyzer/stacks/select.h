/*
 * Which stacks belong to a hitch: those of the threads on its path, during it. For a low frame
 * rate, pass its frame with start_ns and duration_ns stretched over the whole run of slow frames.
 */
#pragma once

#include "analyzer/hitches/hitch.h"
#include "analyzer/stacks/store.h"

#define STACKS_RUNNERS_MAX 8
/* Two or three samples. */
#define STACKS_RUNNER_MIN_NS (30 * NS_PER_MS)

/* A thread that ran for a good part of a gap. */
struct stack_runner {
	struct actor actor;
	uint64_t from_ns, until_ns, ran_ns;
};

/* One of a hitch's distinct stacks. Its pointers are valid until the next stacks_note(). */
struct hitch_stack {
	const struct event_stacks *about; /* its thread, and whether that was waiting */
	const struct stack *stack;
	uint64_t samples;
};

struct hitch_stacks {
	struct hitch_stack *items; /* the most sampled first; the caller frees them */
	size_t count;
	enum stack_failure failure;
};

/* The threads whose samples are worth unwinding. Returns how many. */
size_t stacks_runners(const struct hitch *hitch, struct stack_runner runners[STACKS_RUNNERS_MAX]);
/* Of the thread @tid, or of all if that is 0. With no @hitch, where @tid is deadlocked. */
struct hitch_stacks stacks_select(const struct stacks *stacks, const struct hitch *hitch,
				  int32_t tid);
/* For the store's keep_all(). */
void stacks_keep(struct stacks *stacks, const struct hitch *hitch);
/* The value of a hitch's key "stacks". */
json_t *stacks_value(const struct stacks *stacks, const struct hitch *hitch);
