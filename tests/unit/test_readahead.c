#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "collector/file/readahead.h"
#include "shared/util.h"

#define TOTAL 100000

/* Numbers its events, and gives batches of uneven sizes. */
static size_t count_up(void *context, struct event *events, size_t room)
{
	uint64_t *given = context;
	size_t count = MIN(MIN(room, 1 + *given % 3001), TOTAL - *given);

	for (size_t i = 0; i < count; i++)
		events[i].time_ns = (*given)++;
	return count;
}

static void gives_every_event_once_and_in_order(void **state)
{
	for (int threaded = 0; threaded <= 1; threaded++) {
		uint64_t given = 0, seen = 0;
		struct readahead *ahead = readahead_start(count_up, &given, threaded);
		struct event *events;
		size_t count;

		while ((count = readahead_next(ahead, &events))) {
			/* The thread has now run as far as it can, and must have spared this batch.
			 */
			readahead_wait(ahead);
			for (size_t i = 0; i < count; i++)
				assert_int_equal(events[i].time_ns, seen++);
			assert_true(threaded && seen < TOTAL ? given > seen : given == seen);
		}
		assert_int_equal(seen, TOTAL);
		assert_int_equal(readahead_next(ahead, &events), 0);
		readahead_stop(ahead);
	}
}

static void stops_before_the_end(void **state)
{
	uint64_t given = 0;
	struct readahead *ahead = readahead_start(count_up, &given, true);
	struct event *events;

	assert_int_equal(readahead_next(ahead, &events), 1);
	readahead_stop(ahead);
	assert_true(given < TOTAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gives_every_event_once_and_in_order),
		cmocka_unit_test(stops_before_the_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
