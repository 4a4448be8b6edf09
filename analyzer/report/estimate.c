#include "analyzer/report/estimate.h"

#include "analyzer/report/plot.h"

/* Three, because one comparison tests dozens of figures. */
#define SIGMAS 3.0
/* Slow commands come in runs, so neighbours say much the same: this many count as one. */
#define SAMPLES_PER_BURST 4.0

static struct bucket bucket_at_share(const json_t *dist, double share)
{
	const json_t *buckets = value_at(dist, "buckets");
	double rank = share * value_amount(dist, "count"), seen = 0;
	struct bucket bucket;

	for (size_t i = 0; share > 0 && share < 1 && i < json_array_size(buckets); i++) {
		if (!bucket_read(&bucket, buckets, i))
			continue;
		seen += bucket.count;
		if (seen >= rank)
			return bucket;
	}
	return (struct bucket){ .low_ns = 0, .high_ns = INFINITY };
}

struct estimate estimate_percentile(const json_t *dist, const char *key, double share)
{
	double samples = value_amount(dist, "count") / SAMPLES_PER_BURST;
	double margin = SIGMAS * sqrt(share * (1 - share) / fmax(samples, 1));

	return (struct estimate){ value_number(dist, key),
				  bucket_at_share(dist, share - margin).low_ns,
				  bucket_at_share(dist, share + margin).high_ns };
}

/* Wilson's interval, which holds up at a share of 0. */
struct estimate estimate_share(double share, double samples)
{
	double weight = SIGMAS * SIGMAS * SAMPLES_PER_BURST / fmax(samples, 1);
	double middle = share + weight / 2;
	double margin = sqrt(weight * (share * (1 - share) + weight / 4));

	return (struct estimate){ share, (middle - margin) / (1 + weight),
				  (middle + margin) / (1 + weight) };
}

/* The square root of a Poisson count has a standard deviation of one half. */
struct estimate estimate_rate(double rate, double events)
{
	double margin = SIGMAS / 2 / sqrt(events / SAMPLES_PER_BURST);

	if (!(events > 0))
		return estimate_plain(rate);
	return (struct estimate){ rate, rate * pow(fmax(1 - margin, 0), 2),
				  rate * pow(1 + margin, 2) };
}

struct estimate estimate_plain(double value)
{
	return (struct estimate){ value, 0, INFINITY };
}
