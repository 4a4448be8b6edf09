/* The kernel's task states, whose bits have changed over the years, as enum end_state. */
#pragma once

#include <stddef.h>

#include "shared/event.h"

/* For each end state, the bits that one kernel's sched_switch prints as its letters. */
struct task_state_bits {
	uint32_t of[END_STATES];
};

/* From the { 1, "S" } pairs in sched_switch's format text; today's bits if it has none. */
void task_state_learn(struct task_state_bits *bits, const char *format);
enum end_state task_state_from_bits(const struct task_state_bits *bits, uint32_t state);
/* From what the kernel prints, such as "R+" or "D|K". */
enum end_state task_state_from_letters(const char *letters, size_t length);
