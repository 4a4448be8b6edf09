/* Fits distributions (DIST in docs/snapshot.md) and histories into the space that a chart has. */
#pragma once

#include "analyzer/report/model/value.h"

#define BINS_MAX 128
#define TICKS_MAX 12
#define HEAT_BANDS 20
#define HISTORY_MAX_STEPS 1024

enum scale {
	SCALE_LINEAR,
	SCALE_LOGARITHMIC, /* linear within each power of two, as a DIST's buckets are */
	SCALE_CLOCK, /* linear, for points in time: its ticks are round hours, minutes or seconds */
};

struct axis {
	double low, high;
	enum scale scale;
	enum unit unit;
};

struct ticks {
	unsigned int count;
	struct tick {
		double share;
		struct label label;
	} at[TICKS_MAX];
};

/* Where @value lies, from 0 to 1. A value beyond the axis is put at its end. */
double axis_share(const struct axis *axis, double value);
/* No more than @limit round values. */
struct ticks axis_ticks(const struct axis *axis, unsigned int limit);

/* Whole buckets of a DIST merged into bins. */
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
/* The axis on which the bins are evenly spaced. */
struct axis bins_axis(const struct bins *bins);

size_t history_steps(const json_t *history);
/* One step of a history's series, or NAN. */
double history_value(const json_t *values, size_t step);
/* The entry of a history for a view's queue or stream, or NULL. */
const json_t *history_queue(const json_t *history, const json_t *queue);
const json_t *history_stream(const json_t *history, const json_t *stream);
/* The lower end of a heat band. */
double heat_band_ns(unsigned int band);
