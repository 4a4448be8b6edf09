#include "analyzer/report/compare/change.h"

#include "analyzer/report/model/plot.h"

/* Three, because one comparison tests dozens of figures. */
#define SIGMAS 3.0
/* Slow commands come in bursts, so samples are correlated: this many count as one. */
#define SAMPLES_PER_BURST 4.0
/* A busy host can cause this much in any run. */
#define CHANCE_HITCHES 2
#define CHANCE_FROZEN_NS 250e6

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

struct change change_listed(struct pair pair, const char *path)
{
	return (struct change){ { value_number(pair.of[OLD], path),
				  value_number(pair.of[NEW], path) },
				MOVED_WITHIN_NOISE };
}

/* Is the figure of run @side clearly worse than the other's, after that has grown by @factor? */
typedef bool worse_fn(const void *figures, int side, double factor);

static enum movement judge(worse_fn *is_worse, const void *figures, double tolerance)
{
	if (is_worse(figures, NEW, 1))
		return is_worse(figures, NEW, tolerance) ? MOVED_MUCH_WORSE : MOVED_WORSE;
	if (is_worse(figures, OLD, 1))
		return is_worse(figures, OLD, tolerance) ? MOVED_MUCH_BETTER : MOVED_BETTER;
	return MOVED_WITHIN_NOISE;
}

struct percentiles {
	struct pair dists;
	const char *key;
};

/* Tested half way between the two percentiles. */
static bool percentile_is_worse(const void *figures, int side, double factor)
{
	const struct percentiles *percentiles = figures;
	const json_t *slow = percentiles->dists.of[side], *fast = percentiles->dists.of[!side];
	double slow_ns = value_number(slow, percentiles->key);
	double fast_ns = value_number(fast, percentiles->key) * factor;
	double between_ns = sqrt(slow_ns * fast_ns);

	return slow_ns > fast_ns && clearly_larger(above(slow, between_ns, false),
						   above(fast, between_ns / factor, true));
}

struct change change_of_percentile(struct pair dists, const char *key, double tolerance)
{
	struct change change = change_listed(dists, key);

	change.movement =
		judge(percentile_is_worse, &(struct percentiles){ dists, key }, tolerance);
	return change;
}

static bool share_is_worse(const void *figures, int side, double factor)
{
	const struct proportion *shares = figures, *other = &shares[!side];

	return clearly_larger(shares[side], (struct proportion){ fmin(other->share * factor, 1),
								 other->samples });
}

struct change change_of_share(const double shares[2], const double samples[2], double tolerance)
{
	struct proportion both[] = { { shares[OLD], samples[OLD] }, { shares[NEW], samples[NEW] } };

	return (struct change){ { shares[OLD], shares[NEW] },
				judge(share_is_worse, both, tolerance) };
}

struct rates {
	double values[2];
	double noise; /* a factor */
};

static bool rate_is_worse(const void *figures, int side, double factor)
{
	const struct rates *rates = figures;

	return rates->values[side] * factor * rates->noise < rates->values[!side];
}

/* The variance of a DIST over the square of its mean. With no DIST, that of random arrivals. */
static double relative_variance(const json_t *dist)
{
	const json_t *buckets = value_at(dist, "buckets");
	double count = 0, sum = 0, squares = 0;
	struct bucket bucket;

	for (size_t i = 0; i < json_array_size(buckets); i++) {
		if (!bucket_read(&bucket, buckets, i))
			continue;
		count += bucket.count;
		sum += bucket.count * bucket.high_ns;
		squares += bucket.count * bucket.high_ns * bucket.high_ns;
	}
	return count > 0 ? fmax(squares * count / (sum * sum) - 1, 0) : 1;
}

struct change change_of_rate(const double values[2], struct pair pair, const char *events,
			     double tolerance)
{
	struct rates rates = { { values[OLD], values[NEW] }, 0 };
	double variance = 0; /* of the logarithm of their ratio */

	for (int side = OLD; side <= NEW; side++)
		variance += relative_variance(value_at(pair.of[side], "frame_ns")) /
			    value_number(pair.of[side], events);
	rates.noise = exp(SIGMAS * sqrt(variance * SAMPLES_PER_BURST));
	return (struct change){ { values[OLD], values[NEW] },
				judge(rate_is_worse, &rates, tolerance) };
}

/* A sum over each run's hitches, which are taken to come at random. */
struct hitch_sums {
	double sums[2], variances[2], durations_ns[2];
	double chance;
};

static bool hitches_are_worse(const void *figures, int side, double factor)
{
	const struct hitch_sums *hitches = figures;
	double scale = hitches->durations_ns[side] / hitches->durations_ns[!side];
	/* The variance of the difference, if both runs had the other run's rate of hitches. */
	double variance = hitches->variances[!side] * scale * (1 + scale);

	return hitches->sums[side] - hitches->sums[!side] * scale * factor >
	       fmax(2 * sqrt(variance), hitches->chance);
}

static struct change change_of_sum(struct pair snapshots, const char *path, struct hitch_sums *sums,
				   double tolerance)
{
	struct change change = change_listed(snapshots, path);

	for (int side = OLD; side <= NEW; side++) {
		sums->sums[side] = change.values[side];
		sums->durations_ns[side] = value_number(snapshots.of[side], "total.duration_ns");
	}
	change.movement = judge(hitches_are_worse, sums, tolerance);
	return change;
}

struct change change_of_hitches(struct pair snapshots, double tolerance)
{
	struct hitch_sums sums = { .chance = CHANCE_HITCHES };

	for (int side = OLD; side <= NEW; side++)
		sums.variances[side] = value_number(snapshots.of[side], "hitches.count");
	return change_of_sum(snapshots, "hitches.count", &sums, tolerance);
}

struct change change_of_frozen(struct pair snapshots, double tolerance)
{
	struct hitch_sums sums = { .chance = CHANCE_FROZEN_NS };
	const json_t *hitch;
	size_t i;

	/* The variance is the sum of the squares, which the longest hitches dominate. */
	for (int side = OLD; side <= NEW; side++)
		json_array_foreach(value_at(snapshots.of[side], "hitches.worst"), i, hitch)
			sums.variances[side] += pow(value_amount(hitch, "duration_ns"), 2);
	return change_of_sum(snapshots, "hitches.frozen_ns", &sums, tolerance);
}
