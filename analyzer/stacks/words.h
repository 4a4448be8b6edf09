/* Stacks in sentences. Each is printable, and empty if there is nothing to say or @tid is 0. */
#pragma once

#include "analyzer/stacks/select.h"

struct stack_words {
	char s[400];
};

/* What the thread was computing in: "inflate (libz), called from load_level". */
struct stack_words stacks_running_in(const struct stacks *stacks, const struct hitch *hitch,
				     int32_t tid);
/* The program's own function in which it slept: "save_document". With no @hitch, in a deadlock. */
struct stack_words stacks_waiting_in(const struct stacks *stacks, const struct hitch *hitch,
				     int32_t tid);
/* Whole sentences on how to resolve the thread's function if it has no name, or why it has none. */
struct stack_words stacks_advice(const struct stacks *stacks, const struct hitch *hitch,
				 int32_t tid);
/* For the source's notes: why nothing was sampled. */
struct stack_words stacks_absence(const struct stacks *stacks);
/* "inflate", or "libz.so.1+0x3c40" if the function has no name. */
struct stack_words stack_frame_name(const struct stack_frame *frame);
