#include "analyzer/report/change.h"

#include "analyzer/report/plot.h"

/* Three, because one comparison tests dozens of figures. */
#define SIGMAS 3.0
/* Slow commands come in runs, so neighbours say much the same: this many count as one. */
#define SAMPLES_PER_BURST 4.0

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

/* The samples above @ns. Those in the bucket that holds it count only with @doubtful. */
static struct proportion above(const json_t *dist, double ns, bool doubtful)
{
	const json_t *buckets = value_at(dist, "buckets");
	double count = 0, samples = 0;
	struct bucket bucket;

	for (size_t i = 0; i < json_array_size(buckets); i++) {
		if (!bucket_read(&bucket, buckets, i))
			continue;
		samples += bucket.count;
		if ((doubtful ? bucket.high_ns : bucket.low_ns) > ns)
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
