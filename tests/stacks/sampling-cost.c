/*
 * sampling-cost ROUNDS: times the same arithmetic with and without vgpumon's sampling, by turns,
 * and prints each pair in ns. A machine with no virtio-gpu has no frames, so vgpumon would not
 * sample.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/live/sysfile.h"
#include "collector/stacks/processes.h"
#include "tests/stacks/grind.h"

/* About as long as vgpumon waits between looks at the rings. */
#define STEPS 80000000

/* A clock that stops while other programs keep us off the CPU, and not for interrupts. */
static uint64_t own_time_ns(void)
{
	char text[96];

	sysfile_read(text, sizeof(text), "/proc/thread-self/schedstat");
	return clock_now_ns() - strtoull(strchrnul(text, ' '), NULL, 10);
}

static uint64_t time_round(const struct rings *rings)
{
	static struct processes processes;
	uint64_t start_ns = own_time_ns();

	time_steps(STEPS);
	if (rings->count)
		processes_look(&processes, rings);
	return own_time_ns() - start_ns;
}

int main(int argc, char **argv)
{
	/* A sample copies only as much stack as there is. */
	volatile char deep[2 * SAMPLE_STACK_BYTES] = { 0 };
	struct rings rings = { 0 };

	for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 0; round > 0; round--) {
		uint64_t plain_ns = time_round(&rings);

		rings_open(&rings);
		if (!rings.count)
			errx(1, "cannot sample on this machine");
		printf("%" PRIu64 " %" PRIu64 "\n", plain_ns, time_round(&rings));
		rings_close(&rings);
	}
	return deep[0];
}
