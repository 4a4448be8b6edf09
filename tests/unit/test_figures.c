/* Histograms, rolling sums and histories, against the plain way of working them out. */
#include <stdlib.h>

#include "tests/unit/scene.h"

#define VALUES_MAX 3000

static int ascending(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void assert_describes(const struct histogram *histogram, uint64_t *values, size_t count)
{
	static const unsigned int ranks[] = { 1, 250, 500, 900, 990, 999 };
	struct histogram_table table;
	uint64_t sum = 0, counted = 0;

	qsort(values, count, sizeof(*values), ascending);
	for (size_t i = 0; i < count; i++)
		sum += values[i];
	assert_int_equal(histogram->count, count);
	assert_int_equal(histogram->sum, sum);
	histogram_tabulate(histogram, &table);
	for (uint32_t bucket = table.first; bucket <= table.last; bucket++)
		counted += table.counts[bucket];
	assert_int_equal(counted, count);
	assert_int_equal(histogram_percentile(&table, 0), values[0]);
	assert_int_equal(histogram_percentile(&table, 1000), values[count - 1]);
	for (size_t i = 0; i < ARRAY_SIZE(ranks); i++) {
		uint64_t exact = values[(count * ranks[i] - 1) / 1000];

		assert_in_range(histogram_percentile(&table, ranks[i]), exact - exact / 50,
				exact + exact / 50);
	}
}

static void fill(struct histogram *histogram, uint64_t *values, size_t count, uint64_t *seed)
{
	uint64_t least_bits = dice(seed, 30), spread = 1 + dice(seed, 18);

	for (size_t i = 0; i < count; i++) {
		values[i] = dice(seed, UINT64_C(1) << (least_bits + dice(seed, spread)));
		histogram_add(histogram, values[i]);
	}
}

/* The sizes lie on both sides of each change of form. */
static void percentiles_and_merges_agree_with_sorting(void **state)
{
	static const size_t sizes[] = { 1, 7, 8, 9, 32, 33, 128, 129, 511, 512, 513, VALUES_MAX };
	static uint64_t values[2 * VALUES_MAX];
	uint64_t seed = 1;

	for (size_t pair = 0; pair < ARRAY_SIZE(sizes) * ARRAY_SIZE(sizes); pair++) {
		size_t first = sizes[pair / ARRAY_SIZE(sizes)],
		       second = sizes[pair % ARRAY_SIZE(sizes)];
		struct histogram into = { 0 }, from = { 0 };

		fill(&into, values, first, &seed);
		fill(&from, values + first, second, &seed);
		histogram_merge(&into, &from);
		assert_describes(&from, values + first, second);
		assert_describes(&into, values, first + second);
		histogram_clear(&into);
		histogram_clear(&from);
	}
}

static void buckets_tile_every_value(void **state)
{
	for (uint32_t bucket = 1; bucket < HISTOGRAM_BUCKETS; bucket++) {
		assert_int_equal(histogram_bucket(histogram_bucket_low(bucket)), bucket);
		assert_int_equal(histogram_bucket(histogram_bucket_low(bucket) - 1), bucket - 1);
	}
	assert_int_equal(histogram_bucket(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
}

struct figures {
	struct histogram values;
	uint64_t sum;
};

static void assert_sum(const struct rolling *rolling, const struct rolling_shape *shape,
		       uint64_t first_slot, uint64_t samples[][2], size_t count)
{
	struct figures figures = { 0 };
	uint64_t sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += samples[i][0] >= first_slot ? samples[i][1] : 0;
	rolling_collect(rolling, shape, first_slot, &figures);
	assert_int_equal(figures.sum, sum);
	assert_int_equal(figures.values.sum, sum);
	rolling_release(shape, &figures);
}

static void rolling_sums_agree_with_adding_up(void **state)
{
	static const struct rolling_shape shape = { sizeof(struct figures), 1 };
	static uint64_t samples[1000][2];
	struct rolling rolling = { 0 };
	uint64_t seed = 1, slot = 0;

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		struct figures *figures = rolling_at(&rolling, &shape, slot);

		samples[i][0] = slot;
		samples[i][1] = 1 + dice(&seed, 1000000);
		figures->sum += samples[i][1];
		histogram_add(&figures->values, samples[i][1]);
		slot += dice(&seed, dice(&seed, 20) ? 2 : 25);
		assert_sum(&rolling, &shape, excess(slot + 1, ROLLING_SLOTS), samples, i + 1);
		assert_sum(&rolling, &shape, ROLLING_ALL, samples, i + 1);
	}
	rolling_clear(&rolling, &shape);
}

static void assert_steps(const struct history *history, enum history_kind kind, uint64_t now_ns,
			 const uint64_t *times_ns, size_t count)
{
	struct history_axis axis = history_axis(kind, now_ns);

	assert_int_equal(axis.first + axis.steps - 1, now_ns / axis.step_ns);
	for (uint64_t step = 0; step < axis.steps; step++) {
		uint64_t inside = 0;

		for (size_t i = 0; i < count; i++)
			inside += times_ns[i] / axis.step_ns == axis.first + step;
		assert_int_equal(history_read(history, &axis, step).series[0].count, inside);
	}
}

static void history_steps_agree_with_counting(void **state)
{
	struct history history = { 0 };
	uint64_t times_ns[200], seed = 1, now_ns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(times_ns); i++) {
		times_ns[i] = now_ns;
		history_add(&history, now_ns, &(struct history_sample){ .value_ns = MS(1) });
		now_ns += dice(&seed, dice(&seed, 30) ? SECONDS(2) : SECONDS(400));
		assert_steps(&history, HISTORY_WHOLE, now_ns, times_ns, i + 1);
		assert_steps(&history, HISTORY_RECENT, now_ns, times_ns, i + 1);
	}
	history_clear(&history);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_and_merges_agree_with_sorting),
		cmocka_unit_test(buckets_tile_every_value),
		cmocka_unit_test(rolling_sums_agree_with_adding_up),
		cmocka_unit_test(history_steps_agree_with_counting),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
