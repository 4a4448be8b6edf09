/* Fits distributions (DIST in docs/snapshot.md) and histories into the space that a chart has. */
#pragma once

#include "analyzer/report/model/value.h"

#define BINS_MAX 128
#define TICKS_MAX 12
#define HEAT_BANDS 20
#define HISTORY_MAX_STEPS 1024

/* Whole buckets of a DIST merged into bins, on a scale that is close to logarithmic. */
struct bins {
	unsigned int count; /* 0 for a DIST with no buckets */
	unsigned int first, shift; /* bin i starts at the snapshot's bucket (first + i) << shift */
	double counts[BINS_MAX];
	double peak, total;
};

struct bucket {
	double low_ns, high_ns, count;
};

/* False, if the DIST's bucket @index is malformed. */
bool bucket_read(struct bucket *bucket, const json_t *buckets, size_t index);

/* The finest bins of which no more than @limit cover the DIST. */
void bins_fill(struct bins *bins, const json_t *dist, unsigned int limit);
/* Adds empty bins on both sides, so that a narrow distribution looks narrow. */
void bins_widen(struct bins *bins, unsigned int count);
double bins_edge_ns(const struct bins *bins, unsigned int index);
/* Where @ns lies, from 0 to the number of bins. */
double bins_position(const struct bins *bins, double ns);

struct ticks {
	unsigned int count;
	double at[TICKS_MAX];
};

/* No more than @limit round values from @low to @high. */
struct ticks ticks_linear(double low, double high, unsigned int limit);
struct ticks ticks_logarithmic(double low, double high, unsigned int limit);

/* For an axis of points in time, whose ticks are round hours, minutes, seconds or milliseconds. */
struct ticks ticks_in_time(double low_ns, double high_ns, unsigned int limit);
struct label ticks_time_label(double low_ns, double high_ns, double ns);

size_t history_steps(const json_t *history);
/* One step of a history's series, or NAN. */
double history_value(const json_t *values, size_t step);
/* The entry of a history for a view's queue, stream or scanout, or NULL. */
const json_t *history_queue(const json_t *history, const json_t *queue);
const json_t *history_stream(const json_t *history, const json_t *stream);
const json_t *history_scanout(const json_t *history, const json_t *scanout);
/* The lower end of a heat band. */
double heat_band_ns(unsigned int band);
