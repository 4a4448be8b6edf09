#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "collector/live/sweep.h"

#define PAGE 8

/* A pipe stands in for a CPU's buffer, and the ring's descriptor is replaced to make it fail. */
static void plain_reads_take_over_when_io_uring_fails(void **state)
{
	uint8_t memory[4 * PAGE];
	struct sweep sweep = { .memory = memory, .wanted = 4 }, *sweeps = &sweep;
	struct sweeper sweeper;
	int ends[2];

	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	sweep.fd = ends[0];
	sweeper_init(&sweeper, PAGE, true, sweep.fd);
	if (!sweeper.has_ring) {
		print_error("NOT RUN: io_uring: %s\n", strerror(-sweeper.ring_error));
		assert_null(getenv("CI"));
		skip();
	}
	assert_int_equal(write(ends[1], "page onepage two", 16), 16);
	assert_true(dup2(ends[1], sweeper.ring.ring_fd) >= 0);
	sweeper_run(&sweeper, &sweeps, 1);
	assert_int_equal(sweep.filled, 3);
	assert_memory_equal(memory, "page onepage two", 16);
	assert_true(!sweeper.has_ring && sweeper.ring_error < 0);
	close(ends[0]);
	close(ends[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_reads_take_over_when_io_uring_fails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
