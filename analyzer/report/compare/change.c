#include "analyzer/report/compare/change.h"

#include "analyzer/report/model/plot.h"

/* Three, because one comparison tests dozens of figures. */
#define SIGMAS 3.0
/* Slow commands come in bursts, so samples are correlated: this many count as one. */
#define SAMPLES_PER_BURST 4.0
#define QUARTERS 4
/* Less than this in the mean of a quarter may be chance. */
#define CLEARLY_SLOWER 0.5

struct proportion {
	double share, samples;
};

/* The pooled two-proportion test. */
static bool clearly_larger(struct proportion large, struct proportion small)
{
	double pooled = (large.share * large.samples + small.share * small.samples) /
			(large.samples + small.samples);
	double variance = pooled * (1 - pooled) * (1 / large.samples + 1 / small.samples);

	return large.share - small.share > SIGMAS * sqrt(variance * SAMPLES_PER_BURST);
}

/* The samples above @ns. Those in the bucket that holds it count only with @inclusive. */
static struct proportion above(const json_t *dist, double ns, bool inclusive)
{
	const json_t *buckets = value_at(dist, "buckets");
	double count = 0, samples = 0;
	struct bucket bucket;

	for (size_t i = 0; i < json_array_size(buckets); i++) {
		if (!bucket_read(&bucket, buckets, i))
			continue;
		samples += bucket.count;
		if ((inclusive ? bucket.high_ns : bucket.low_ns) > ns)
			count += bucket.count;
	}
	return (struct proportion){ count / samples, samples };
}

/* Tested half way between the two percentiles, with all of @fast stretched by @scale. */
static bool clearly_slower(const json_t *slow, const json_t *fast, const char *key, double scale)
{
	double slow_ns = value_number(slow, key), fast_ns = value_number(fast, key) * scale;
	double between_ns = sqrt(slow_ns * fast_ns);

	return slow_ns > fast_ns && clearly_larger(above(slow, between_ns, false),
						   above(fast, between_ns / scale, true));
}

struct change change_listed(struct pair pair, const char *path)
{
	return (struct change){ { value_number(pair.of[OLD], path),
				  value_number(pair.of[NEW], path) },
				MOVED_WITHIN_NOISE };
}

struct change change_of_percentile(struct pair dists, const char *key, double tolerance)
{
	struct change change = change_listed(dists, key);

	if (clearly_slower(dists.of[OLD], dists.of[NEW], key, 1))
		change.movement = MOVED_DOWN;
	else if (clearly_slower(dists.of[NEW], dists.of[OLD], key, 1))
		change.movement = clearly_slower(dists.of[NEW], dists.of[OLD], key, 1 + tolerance) ?
					  MOVED_PAST_TOLERANCE :
					  MOVED_UP;
	return change;
}

struct change change_of_share(const double shares[2], const double samples[2], double tolerance)
{
	struct proportion old = { shares[OLD], samples[OLD] }, new = { shares[NEW], samples[NEW] };
	struct proportion tolerated = { fmin(old.share * (1 + tolerance), 1), old.samples };
	struct change change = { { old.share, new.share }, MOVED_WITHIN_NOISE };

	if (clearly_larger(old, new))
		change.movement = MOVED_DOWN;
	else if (clearly_larger(new, old))
		change.movement = clearly_larger(new, tolerated) ? MOVED_PAST_TOLERANCE : MOVED_UP;
	return change;
}

/* The same load is at the same point after the same share of its samples, whatever its speed. */
static void quarter_means(const json_t *series, double means_ns[QUARTERS])
{
	const json_t *counts = value_at(series, "count"), *means = value_at(series, "mean_ns");
	double total = 0, before = 0, samples[QUARTERS] = { 0 }, sums_ns[QUARTERS] = { 0 };
	const json_t *item;
	size_t i;

	json_array_foreach(counts, i, item)
		total += value_amount(item, "");
	json_array_foreach(counts, i, item) {
		double count = value_amount(item, "");
		size_t quarter =
			(size_t)fmin((before + count / 2) / total * QUARTERS, QUARTERS - 1);

		samples[quarter] += count;
		sums_ns[quarter] += count * value_amount(json_array_get(means, i), "");
		before += count;
	}
	for (i = 0; i < QUARTERS; i++)
		means_ns[i] = sums_ns[i] / samples[i];
}

bool change_is_passing(struct pair series)
{
	double old_ns[QUARTERS], new_ns[QUARTERS], least = NAN, most = NAN;

	quarter_means(series.of[OLD], old_ns);
	quarter_means(series.of[NEW], new_ns);
	for (size_t i = 0; i < QUARTERS; i++) {
		least = fmin(least, new_ns[i] / old_ns[i] - 1);
		most = fmax(most, new_ns[i] / old_ns[i] - 1);
	}
	return most > CLEARLY_SLOWER && least < most / 4;
}

/* The logarithm of a Poisson count of n has a variance of 1/n. */
struct change change_of_rate(struct pair pair, const char *events)
{
	struct change change = change_listed(pair, "rate"), counts = change_listed(pair, events);
	double variance = 1 / counts.values[OLD] + 1 / counts.values[NEW];
	double step = log(change.values[NEW] / change.values[OLD]);

	if (fabs(step) > SIGMAS * sqrt(variance * SAMPLES_PER_BURST))
		change.movement = step > 0 ? MOVED_UP : MOVED_DOWN;
	return change;
}
