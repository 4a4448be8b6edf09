/* A thread's figures are the same whether its samples are listed or summed. */
#include "analyzer/trackers/sched/usage.h"
#include "tests/unit/scene.h"

#define SLOTS 70
#define SAMPLES_MAX 100

static struct sample {
	uint64_t slot, value;
	unsigned int kind;
} samples[SLOTS * SAMPLES_MAX];

static void check_figures(const struct usage *usage, size_t count, uint64_t first_slot)
{
	struct usage_figures figures = usage_collect(usage, first_slot);
	struct usage_sums sums = usage_count(usage, first_slot);
	uint64_t run_ns = 0, waited_ns = 0, waits = 0, stays = 0, blocked = 0, longest_ns = 0;

	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		if (sample->slot < first_slot)
			continue;
		if (sample->kind == USAGE_WAIT) {
			waits++;
			waited_ns += sample->value;
			continue;
		}
		stays++;
		run_ns += sample->value;
		blocked += sample->kind == USAGE_STAY + END_BLOCKED;
		longest_ns = MAX(longest_ns, sample->value);
	}
	assert_int_equal(sums.run_ns, run_ns);
	assert_int_equal(sums.waited_ns, waited_ns);
	assert_int_equal(sums.switches, stays);
	assert_int_equal(figures.wait_ns.count, waits);
	assert_int_equal(figures.wait_ns.sum, waited_ns);
	assert_int_equal(figures.slice_ns.count, stays);
	assert_int_equal(figures.slice_ns.max, longest_ns);
	assert_int_equal(figures.ended[END_BLOCKED], blocked);
	usage_release(&figures);
}

/* From a thread that seldom runs to one that fills every slot, with values of every size. */
static void figures_are_exact_at_any_rate(void **state)
{
	for (uint64_t most = 1; most <= SAMPLES_MAX; most += 3) {
		struct usage usage = { 0 };
		uint64_t seed = most;
		size_t count = 0;

		for (uint64_t slot = 0; slot < SLOTS; slot += dice(&seed, 30) ? 1 : 25) {
			for (uint64_t left = dice(&seed, most + 1); left; left--) {
				struct sample *sample = &samples[count++];

				sample->slot = slot;
				sample->value = dice(&seed, dice(&seed, 99) ? MS(5) : MS(600));
				sample->kind = USAGE_STAY + (unsigned int)dice(&seed, END_STATES);
				if (dice(&seed, 2))
					sample->kind = USAGE_WAIT;
				usage_add(&usage, slot, sample->kind, sample->value);
			}
			check_figures(&usage, count, ROLLING_ALL);
			check_figures(&usage, count, excess(slot + 1, ROLLING_SLOTS));
		}
		usage_clear(&usage);
	}
}

static void the_list_stops_growing(void **state)
{
	struct usage usage = { 0 };

	for (uint64_t slot = 0; slot < 1000; slot++) {
		for (int i = 0; i < 500; i++)
			usage_add(&usage, slot, USAGE_WAIT, 1);
		assert_in_range(usage.count, 1, 1000);
	}
	assert_int_equal(usage_count(&usage, ROLLING_ALL).waited_ns, 1000 * 500);
	usage_clear(&usage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(figures_are_exact_at_any_rate),
		cmocka_unit_test(the_list_stops_growing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
