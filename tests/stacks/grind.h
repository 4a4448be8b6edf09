/* libgrind.so, which is stripped. */
#pragma once

#include "shared/clock.h"

/* Keeps a function whole and under its own name, so that a stack can show it. */
#if __has_attribute(noipa)
#define NAMED __attribute__((noipa))
#else
#define NAMED __attribute__((noinline))
#endif
/* Goes after a call, so that it does not become a jump, which would leave no frame. */
#define STAY() __asm__ volatile("")

/* Each computes for @ms of CPU time: one itself, and one in a function that has no symbol. */
void grind(unsigned int ms);
void grind_hidden(unsigned int ms);

/* How long a fixed amount of arithmetic takes. */
static inline uint64_t time_steps(unsigned int steps)
{
	uint64_t start_ns = clock_now_ns(), state = 1;

	while (steps--) {
		state = state * 69069 + 1;
		__asm__ volatile("" : "+r"(state));
	}
	return clock_now_ns() - start_ns;
}
