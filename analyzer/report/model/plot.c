#include "analyzer/report/model/plot.h"

#include <limits.h>
#include <string.h>

#define BUCKETS_PER_OCTAVE 32
#define HEAT_FIRST_EXPONENT 12
/* Shorter values share one bin: below this, an octave has fewer than BUCKETS_PER_OCTAVE buckets. */
#define SHORTEST_NS 64.0

/* The number of the bucket that holds @ns, with a fraction for where in it. */
static double bucket_position(double ns)
{
	int exponent;
	double mantissa = frexp(fmax(ns, SHORTEST_NS), &exponent);

	return (exponent - 1 + 2 * mantissa - 1) * BUCKETS_PER_OCTAVE;
}

bool bucket_read(struct bucket *bucket, const json_t *buckets, size_t index)
{
	const json_t *triple = json_array_get(buckets, index);

	bucket->low_ns = value_number(json_array_get(triple, 0), "");
	bucket->high_ns = value_number(json_array_get(triple, 1), "");
	bucket->count = value_number(json_array_get(triple, 2), "");
	return bucket->high_ns > bucket->low_ns && bucket->count > 0;
}

void bins_fill(struct bins *bins, const json_t *dist, unsigned int limit)
{
	const json_t *buckets = value_at(dist, "buckets");
	unsigned int lowest = UINT_MAX, highest = 0, widest = 1;
	struct bucket bucket;

	*bins = (struct bins){ 0 };
	for (size_t i = 0; i < json_array_size(buckets); i++) {
		unsigned int low;

		if (!bucket_read(&bucket, buckets, i))
			continue;
		low = (unsigned int)bucket_position(bucket.low_ns);
		lowest = MIN(lowest, low);
		highest = MAX(highest, low);
		widest = MAX(widest, (unsigned int)bucket_position(bucket.high_ns) - low);
	}
	if (lowest > highest)
		return;
	limit = MIN(MAX(limit, 2), BINS_MAX);
	while ((1U << bins->shift) < MIN(widest, BUCKETS_PER_OCTAVE) ||
	       (highest >> bins->shift) - (lowest >> bins->shift) >= limit)
		bins->shift++;
	bins->first = lowest >> bins->shift;
	bins->count = (highest >> bins->shift) - bins->first + 1;
	for (size_t i = 0; i < json_array_size(buckets); i++) {
		unsigned int bin;

		if (!bucket_read(&bucket, buckets, i))
			continue;
		bin = ((unsigned int)bucket_position(bucket.low_ns) >> bins->shift) - bins->first;
		bins->counts[bin] += bucket.count;
		bins->total += bucket.count;
		bins->peak = fmax(bins->peak, bins->counts[bin]);
	}
}

void bins_widen(struct bins *bins, unsigned int count)
{
	unsigned int before;

	count = MIN(count, BINS_MAX);
	if (!bins->count || bins->count >= count)
		return;
	before = MIN((count - bins->count) / 2, bins->first);
	memmove(bins->counts + before, bins->counts, bins->count * sizeof(*bins->counts));
	memset(bins->counts, 0, before * sizeof(*bins->counts));
	bins->first -= before;
	bins->count = count;
}

double bins_edge_ns(const struct bins *bins, unsigned int index)
{
	unsigned int bucket = (bins->first + index) << bins->shift;
	double ns = ldexp(1 + (double)(bucket % BUCKETS_PER_OCTAVE) / BUCKETS_PER_OCTAVE,
			  (int)(bucket / BUCKETS_PER_OCTAVE));

	return ns <= SHORTEST_NS ? 0 : ns;
}

double bins_position(const struct bins *bins, double ns)
{
	return fmin(fmax(bucket_position(ns) / (1U << bins->shift) - bins->first, 0), bins->count);
}

/* The series 1, 2, 5, 10, 20 and so on, in which 1 is number 0. */
static double round_value(int number)
{
	static const double digits[] = { 1, 2, 5 };
	int decade = (int)floor(number / 3.0);

	return digits[number - 3 * decade] * pow(10, decade);
}

struct ticks ticks_linear(double low, double high, unsigned int limit)
{
	struct ticks ticks = { 0 };
	double step = 1;

	limit = MIN(MAX(limit, 2), TICKS_MAX);
	for (int number = 1; (high - low) / step >= limit; number++)
		step = round_value(number);
	while (ticks.count < limit && (ceil(low / step) + ticks.count) * step <= high) {
		ticks.at[ticks.count] = (ceil(low / step) + ticks.count) * step;
		ticks.count++;
	}
	return ticks;
}

struct ticks ticks_logarithmic(double low, double high, unsigned int limit)
{
	const int last_number = 3 * 19;

	low = fmax(low, SHORTEST_NS);
	if (high < 8 * low)
		return ticks_linear(low, high, MIN(limit, 6));
	limit = MIN(MAX(limit, 2), TICKS_MAX);
	for (int stride = 1;; stride = stride / 3 * 3 + 3) {
		struct ticks ticks = { 0 };
		unsigned int count = 0;

		for (int number = 0; number <= last_number; number += stride)
			if (round_value(number) >= low && round_value(number) <= high &&
			    ++count <= limit)
				ticks.at[ticks.count++] = round_value(number);
		if (count <= limit)
			return ticks;
	}
}

static const struct time_unit {
	const char *name;
	double ns;
} time_units[] = { { "h", 3600e9 }, { "min", 60e9 }, { "s", 1e9 }, { "ms", 1e6 } };

/* The largest unit of which @span_ns holds three. */
static const struct time_unit *time_unit_for(double span_ns)
{
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(time_units) && span_ns < 3 * time_units[i].ns)
		i++;
	return &time_units[i];
}

struct ticks ticks_in_time(double low_ns, double high_ns, unsigned int limit)
{
	double unit_ns = time_unit_for(high_ns - low_ns)->ns;
	struct ticks ticks = ticks_linear(low_ns / unit_ns, high_ns / unit_ns, limit);

	for (unsigned int i = 0; i < ticks.count; i++)
		ticks.at[i] *= unit_ns;
	return ticks;
}

struct label ticks_time_label(double low_ns, double high_ns, double ns)
{
	/* A short span late in a run reads "200.2 s", and not "200200 ms". */
	const struct time_unit *unit =
		time_unit_for(fmax(high_ns - low_ns, high_ns < 1e9 ? 0 : 3e9));

	return label_printf("%.10g %s", ns / unit->ns, unit->name);
}

double history_value(const json_t *values, size_t step)
{
	return value_number(json_array_get(values, step), "");
}

size_t history_steps(const json_t *history)
{
	if (value_amount(history, "step_ns") < 1)
		return 0;
	return (size_t)fmin(value_amount(history, "steps"), HISTORY_MAX_STEPS);
}

static const json_t *find_entry(const json_t *entries, const json_t *like, const char *key)
{
	const json_t *entry;
	size_t i;

	value_foreach_drawn(entries, i, entry)
		if (json_equal(value_at(entry, "device"), value_at(like, "device")) &&
		    json_equal(value_at(entry, key), value_at(like, key)))
			return entry;
	return NULL;
}

const json_t *history_queue(const json_t *history, const json_t *queue)
{
	return find_entry(value_at(history, "queues"), queue, "queue");
}

const json_t *history_scanout(const json_t *history, const json_t *scanout)
{
	return find_entry(value_at(history, "scanouts"), scanout, "scanout");
}

const json_t *history_stream(const json_t *history, const json_t *stream)
{
	const json_t *entries = value_at(history, "streams"), *entry;
	size_t i;

	json_array_foreach(entries, i, entry)
		if (json_equal(value_at(entry, "id"), value_at(stream, "id")))
			return entry;
	return entries ? NULL : history_scanout(history, stream);
}

double heat_band_ns(unsigned int band)
{
	return band ? ldexp(1, HEAT_FIRST_EXPONENT + (int)band) : 0;
}
