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
	double mantissa = frexp(fmax(ns, 1), &exponent);

	return (exponent - 1 + 2 * mantissa - 1) * BUCKETS_PER_OCTAVE;
}

static unsigned int bucket_number(double ns)
{
	return (unsigned int)bucket_position(fmax(ns, SHORTEST_NS));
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
		low = bucket_number(bucket.low_ns);
		lowest = MIN(lowest, low);
		highest = MAX(highest, low);
		widest = MAX(widest, bucket_number(bucket.high_ns) - low);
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
		bin = (bucket_number(bucket.low_ns) >> bins->shift) - bins->first;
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

static double bins_edge(const struct bins *bins, unsigned int index)
{
	unsigned int bucket = (bins->first + index) << bins->shift;

	return ldexp(1 + (double)(bucket % BUCKETS_PER_OCTAVE) / BUCKETS_PER_OCTAVE,
		     (int)(bucket / BUCKETS_PER_OCTAVE));
}

double bins_edge_ns(const struct bins *bins, unsigned int index)
{
	return bins_edge(bins, index) <= SHORTEST_NS ? 0 : bins_edge(bins, index);
}

struct axis bins_axis(const struct bins *bins)
{
	return (struct axis){ bins_edge(bins, 0), bins_edge(bins, bins->count), SCALE_LOGARITHMIC,
			      UNIT_NS };
}

double axis_share(const struct axis *axis, double value)
{
	double low = axis->low, high = axis->high;

	if (axis->scale == SCALE_LOGARITHMIC) {
		low = bucket_position(low);
		high = bucket_position(high);
		value = bucket_position(value);
	}
	return fmin(fmax((value - low) / (high - low), 0), 1);
}

/* The series 1, 2, 5, 10, 20 and so on, in which 1 is number 0. */
static double round_value(int number)
{
	static const double digits[] = { 1, 2, 5 };
	int decade = (int)floor(number / 3.0);

	return digits[number - 3 * decade] * pow(10, decade);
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

/* Tick @index of a series that starts in the axis, and is sparser for each step of @coarseness. */
static double tick_value(const struct axis *axis, int coarseness, unsigned int index)
{
	double step = round_value(coarseness);
	int stride = MAX(3 * coarseness, 1), first = 0;

	if (axis->scale == SCALE_CLOCK)
		step *= time_unit_for(axis->high - axis->low)->ns;
	if (axis->scale != SCALE_LOGARITHMIC || axis->high < 8 * axis->low)
		return (ceil(axis->low / step) + index) * step;
	while (round_value(first) < axis->low)
		first += stride;
	return round_value(first + stride * (int)index);
}

struct ticks axis_ticks(const struct axis *axis, unsigned int limit)
{
	/* A short span late in a run reads "200.2 s", and not "200200 ms". */
	const struct time_unit *clock =
		time_unit_for(fmax(axis->high - axis->low, axis->high < 1e9 ? 0 : 3e9));
	struct ticks ticks = { 0 };
	int coarseness = 0;
	double value;

	limit = MIN(MAX(limit, 2), TICKS_MAX);
	while (tick_value(axis, coarseness, limit) <= axis->high)
		coarseness++;
	while ((value = tick_value(axis, coarseness, ticks.count)) <= axis->high)
		ticks.at[ticks.count++] =
			(struct tick){ axis_share(axis, value),
				       axis->scale == SCALE_CLOCK ?
					       label_printf("%.10g %s", value / clock->ns,
							    clock->name) :
					       value_format_round(value, axis->unit) };
	return ticks;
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

const json_t *history_queue(const json_t *history, const json_t *queue)
{
	const json_t *entries = value_at(history, "queues"), *entry;
	size_t i;

	value_foreach_drawn(entries, i, entry)
		if (json_equal(value_at(entry, "device"), value_at(queue, "device")) &&
		    json_equal(value_at(entry, "queue"), value_at(queue, "queue")))
			return entry;
	return NULL;
}

const json_t *history_stream(const json_t *history, const json_t *stream)
{
	const json_t *entries = value_at(history, "streams"), *entry;
	size_t i;

	json_array_foreach(entries, i, entry)
		if (json_equal(value_at(entry, "id"), value_at(stream, "id")))
			return entry;
	return NULL;
}

double heat_band_ns(unsigned int band)
{
	return band ? ldexp(1, HEAT_FIRST_EXPONENT + (int)band) : 0;
}
