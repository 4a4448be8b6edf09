#include "shared/histogram.h"

#include <stdlib.h>
#include <string.h>

#include "shared/memory.h"

uint64_t histogram_bucket_low(uint32_t bucket)
{
	if (bucket < HISTOGRAM_STEPS)
		return bucket;
	if (bucket >= HISTOGRAM_BUCKETS)
		return UINT64_MAX;
	return (uint64_t)(HISTOGRAM_STEPS + bucket % HISTOGRAM_STEPS)
	       << (bucket / HISTOGRAM_STEPS - 1);
}

static const uint16_t *listed(const struct histogram *histogram)
{
	return histogram->count <= HISTOGRAM_FEW ? histogram->few : histogram->list;
}

static inline void append(struct histogram *histogram, uint32_t bucket)
{
	uint64_t count = histogram->count++;

	if (count < HISTOGRAM_FEW) {
		histogram->few[count] = (uint16_t)bucket;
		return;
	}
	/* A list's room is 32, 128 or 512. */
	if (count == HISTOGRAM_FEW)
		histogram->list = memcpy(memory_resize(NULL, 4 * count, sizeof(uint16_t)),
					 histogram->few, sizeof(histogram->few));
	else if (count == 32 || count == 128)
		histogram->list = memory_resize(histogram->list, 4 * count, sizeof(uint16_t));
	histogram->list[count] = (uint16_t)bucket;
}

/* Gives it counts for every power of two from @low's to @high's, and returns them. */
static uint64_t *allocate_counts(struct histogram *histogram, uint32_t low, uint32_t high)
{
	histogram->first = low - low % HISTOGRAM_STEPS;
	histogram->length = high - high % HISTOGRAM_STEPS + HISTOGRAM_STEPS - histogram->first;
	histogram->counts = memory_zeroed(histogram->length, sizeof(uint64_t));
	return histogram->counts;
}

/* Makes the counts cover min to max, which already include the values being added. */
static void widen(struct histogram *histogram)
{
	struct histogram old = *histogram;
	uint64_t *counts =
		allocate_counts(histogram, histogram_bucket(old.min), histogram_bucket(old.max));

	if (old.count > HISTOGRAM_LISTED)
		memcpy(counts + (old.first - histogram->first), old.counts,
		       old.length * sizeof(*counts));
	else
		for (uint64_t i = 0; i < old.count; i++)
			counts[listed(&old)[i] - histogram->first]++;
	histogram_clear(&old);
}

static void put(struct histogram *histogram, uint32_t bucket, uint64_t times)
{
	if (histogram->count + times <= HISTOGRAM_LISTED) {
		while (times--)
			append(histogram, bucket);
		return;
	}
	if (histogram->count <= HISTOGRAM_LISTED || bucket - histogram->first >= histogram->length)
		widen(histogram);
	histogram->counts[bucket - histogram->first] += times;
	histogram->count += times;
}

void histogram_add_any(struct histogram *histogram, uint64_t value)
{
	histogram->sum += value;
	histogram->max = MAX(histogram->max, value);
	histogram->min = histogram->count ? MIN(histogram->min, value) : value;
	if (histogram->count < HISTOGRAM_LISTED)
		append(histogram, histogram_bucket(value));
	else
		put(histogram, histogram_bucket(value), 1);
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	if (!from->count)
		return;
	into->sum += from->sum;
	into->max = MAX(into->max, from->max);
	into->min = into->count ? MIN(into->min, from->min) : from->min;
	if (from->count <= HISTOGRAM_LISTED) {
		for (uint64_t i = 0; i < from->count; i++)
			put(into, listed(from)[i], 1);
		return;
	}
	for (uint32_t i = 0; i < from->length; i++)
		if (from->counts[i])
			put(into, from->first + i, from->counts[i]);
}

void histogram_clear(struct histogram *histogram)
{
	if (histogram->count > HISTOGRAM_LISTED)
		free(histogram->counts);
	else if (histogram->count > HISTOGRAM_FEW)
		free(histogram->list);
	*histogram = (struct histogram){ 0 };
}

void histogram_tabulate(const struct histogram *histogram, struct histogram_table *table)
{
	uint32_t first = histogram_bucket(histogram->min), last = histogram_bucket(histogram->max);
	size_t size = (last - first + 1) * sizeof(table->counts[0]);

	table->count = histogram->count;
	table->min = histogram->min;
	table->max = histogram->max;
	table->first = first;
	table->last = last;
	if (histogram->count > HISTOGRAM_LISTED) {
		memcpy(table->counts + first, histogram->counts + (first - histogram->first), size);
		return;
	}
	memset(table->counts + first, 0, size);
	for (uint64_t i = 0; i < histogram->count; i++)
		table->counts[listed(histogram)[i]]++;
}

uint64_t histogram_percentile(const struct histogram_table *table, unsigned int per_mille)
{
	uint64_t rank = (table->count * per_mille + 999) / 1000, seen = 0, low, middle;
	uint32_t bucket = table->first;

	if (rank <= 1)
		return table->min;
	if (rank >= table->count)
		return table->max;
	for (; bucket < table->last; bucket++) {
		seen += table->counts[bucket];
		if (seen >= rank)
			break;
	}
	low = histogram_bucket_low(bucket);
	middle = low + (histogram_bucket_low(bucket + 1) - low) / 2;
	return MIN(MAX(middle, table->min), table->max);
}
