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
	MOVED_BETTER,
	MOVED_MUCH_BETTER, /* by more than the tolerance, on top of the noise */
	MOVED_WORSE,
	MOVED_MUCH_WORSE,
};

struct change {
	double values[2]; /* OLD and NEW; NAN where unknown */
	enum movement movement;
};

/* A figure that no test applies to. */
struct change change_listed(struct pair pair, const char *path);

/* In the rest, @tolerance is the factor, of at least 1, that sets "much" apart. */

/* The percentile under @key in two DISTs. */
struct change change_of_percentile(struct pair dists, const char *key, double tolerance);
struct change change_of_share(const double shares[2], const double samples[2], double tolerance);
/* Rates of the @events that @pair counts. More is better. */
struct change change_of_rate(const double values[2], struct pair pair, const char *events,
			     double tolerance);
/* The number of hitches in two snapshots, and the time frozen. */
struct change change_of_hitches(struct pair snapshots, double tolerance);
struct change change_of_frozen(struct pair snapshots, double tolerance);
