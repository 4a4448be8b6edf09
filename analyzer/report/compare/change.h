/* Whether a figure differs between two runs by more than chance. docs/views.md has the method. */
#pragma once

#include "analyzer/report/model/value.h"

enum {
	OLD,
	NEW
};

/* The same thing in each of two snapshots; either may be NULL. */
struct pair {
	const json_t *of[2];
};

enum movement {
	MOVED_WITHIN_NOISE,
	MOVED_DOWN,
	MOVED_UP,
	MOVED_PAST_TOLERANCE, /* up, even from an old figure raised by the tolerance */
};

struct change {
	double values[2]; /* OLD and NEW; NAN where unknown */
	enum movement movement;
};

/* A figure that no test applies to. */
struct change change_listed(struct pair pair, const char *path);
/* The percentile under @key in two DISTs. @tolerance is a fraction, here and below. */
struct change change_of_percentile(struct pair dists, const char *key, double tolerance);
struct change change_of_share(const double shares[2], const double samples[2], double tolerance);
/* Whether a history's series is much slower in one quarter of the run, and hardly in another. */
bool change_is_passing(struct pair series);
/* "rate", which comes from the count at @events. */
struct change change_of_rate(struct pair pair, const char *events);
