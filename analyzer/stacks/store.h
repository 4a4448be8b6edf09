/*
 * The stacks that facts have brought. They come up to two seconds after their hitch, so they are
 * kept by thread and time, and a hitch looks its own up whenever it is described.
 */
#pragma once

#include <jansson.h>

#include "shared/hash.h"
#include "shared/stack.h"

/* At these limits the store takes about 30 MiB, and the stacks of 100 hitches about a tenth. */
#define STACKS_RECORDS_MAX 2048
#define STACKS_FRAMES_MAX 16384
#define STACKS_LINKS_MAX (1 << 20)
#define STACKS_IN_RECORD_MAX 128

/* There is one for each distinct frame, so frames are equal if their pointers are. */
struct known_frame {
	struct stack_frame frame;
	json_t *value; /* for snapshots, which share it */
	unsigned int uses;
	UT_hash_handle hh;

	/* Scratch space, for whoever adds up samples by frame. */
	uint64_t samples;
	const void *counted_for;
};

struct stack {
	uint64_t samples;
	unsigned int depth;
	struct known_frame *frames[]; /* the innermost first */
};

/* One thread's stacks in one gap. */
struct stack_record {
	struct event_stacks about;
	struct stack *stacks[STACKS_IN_RECORD_MAX];
	unsigned int count;
	bool kept;
	struct stack_record *prev, *next;
};

/* Starts zeroed, apart from the first two members. */
struct stacks {
	/* Called when the store is full. It calls stacks_keep() for each hitch still shown. */
	void (*keep_all)(void *context);
	void *context;

	struct event_probe sampling; /* with no reason, if no fact has said */
	struct stack_record *records; /* the oldest first */
	struct known_frame *frames;
	size_t record_count, link_count;
	uint64_t evicted; /* stacks of hitches that are still shown */

	/* The tree that is arriving. */
	struct stack_record *open;
	uint64_t open_ns;
	struct stack_frame next_frame, branch[STACK_DEPTH_MAX];
	unsigned int branch_depth;
};

void stacks_exit(struct stacks *stacks);
/* Takes any event, and ignores all but STACK_PROBE, STACKS, STACK_TEXT and STACK_FRAME. */
void stacks_note(struct stacks *stacks, const struct event *event);

static inline bool stacks_are_equal(const struct stack *a, const struct stack *b)
{
	return a->depth == b->depth &&
	       !memcmp(a->frames, b->frames, a->depth * sizeof(struct known_frame *));
}
