#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "collector/live/tracefs/sweep.h"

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

static int error_of(int fd, bool want_ring)
{
	uint8_t memory[2 * PAGE];
	struct sweep sweep = { .fd = fd, .memory = memory, .wanted = 2 }, *sweeps = &sweep;
	struct sweeper sweeper;

	sweeper_init(&sweeper, PAGE, want_ring, fd);
	sweeper_run(&sweeper, &sweeps, 1);
	sweeper_exit(&sweeper);
	assert_int_equal(sweep.filled, 0);
	return sweep.error;
}

static void a_failed_read_is_told_from_an_empty_buffer(void **state)
{
	int ends[2];

	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	for (int want_ring = 0; want_ring < 2; want_ring++) {
		assert_int_equal(error_of(ends[0], want_ring), 0);
		assert_int_equal(error_of(ends[1], want_ring), -EBADF);
	}
	close(ends[0]);
	close(ends[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_reads_take_over_when_io_uring_fails),
		cmocka_unit_test(a_failed_read_is_told_from_an_empty_buffer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
