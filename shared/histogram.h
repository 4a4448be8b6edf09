/*
 * A log-linear histogram: 32 buckets to each power of two, so a bucket's middle is within 1.6% of
 * any value in it. All zeros is an empty one. Most hold few values (one thread, one second), so
 * they keep a list of bucket numbers until an array of counts would be the smaller.
 */
#pragma once

#include "shared/util.h"

#define HISTOGRAM_STEP_BITS 5
#define HISTOGRAM_STEPS (1U << HISTOGRAM_STEP_BITS)
#define HISTOGRAM_BUCKETS ((64 - HISTOGRAM_STEP_BITS + 1) * HISTOGRAM_STEPS)
#define HISTOGRAM_FEW 8
#define HISTOGRAM_LISTED 512

struct histogram {
	uint64_t count, sum, min, max;
	union {
		uint16_t few[HISTOGRAM_FEW]; /* count <= HISTOGRAM_FEW */
		uint16_t *list; /* count <= HISTOGRAM_LISTED */
		struct {
			uint64_t *counts;
			uint32_t first, length;
		};
	};
};

/* One count for each bucket, whatever form the histogram had. */
struct histogram_table {
	uint64_t count, min, max;
	uint32_t first, last;
	uint64_t counts[HISTOGRAM_BUCKETS]; /* valid from first to last */
};

static inline uint32_t histogram_bucket(uint64_t value)
{
	uint32_t shift =
		63 - (uint32_t)__builtin_clzll(value | HISTOGRAM_STEPS) - HISTOGRAM_STEP_BITS;

	return shift * HISTOGRAM_STEPS + (uint32_t)(value >> shift);
}

/* The least value in @bucket; one past the last bucket gives UINT64_MAX. */
uint64_t histogram_bucket_low(uint32_t bucket);
/* The rare path of histogram_add(). */
void histogram_add_any(struct histogram *histogram, uint64_t value);

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
	/* The counts cover min to max. */
	if (histogram->count <= HISTOGRAM_LISTED || value < histogram->min ||
	    value > histogram->max) {
		histogram_add_any(histogram, value);
		return;
	}
	histogram->count++;
	histogram->sum += value;
	histogram->counts[histogram_bucket(value) - histogram->first]++;
}

void histogram_merge(struct histogram *into, const struct histogram *from);
/* Frees its memory and leaves it empty. */
void histogram_clear(struct histogram *histogram);

/* @histogram must not be empty. */
void histogram_tabulate(const struct histogram *histogram, struct histogram_table *table);
/* By nearest rank; @per_mille is 990 for the 99th percentile. */
uint64_t histogram_percentile(const struct histogram_table *table, unsigned int per_mille);
