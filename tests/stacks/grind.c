#include "tests/stacks/grind.h"

#include "shared/clock.h"

/* Reads the clock seldom, so that nearly every sample falls in the caller itself. */
static inline __attribute__((always_inline)) void compute(unsigned int ms)
{
	uint64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * NS_PER_MS;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		for (volatile int i = 0; i < 300000; i++)
			continue;
}

NAMED void grind(unsigned int ms)
{
	compute(ms);
}

/* It follows grind(), which is thus the nearest symbol. */
static NAMED void hidden(unsigned int ms)
{
	compute(ms + 1);
}

NAMED void grind_hidden(unsigned int ms)
{
	hidden(ms);
	STAY();
}
