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

/* Factors, of at least 1, by which a figure may grow. */
struct margins {
	double drift; /* as noise, from change_drift(); NAN if that is unknown */
	double tolerance; /* beyond the noise, before it is a regression */
};

/*
 * How far two runs drift against each other as they go on, from a series in each one's history.
 * Whatever does that, such as a busy host, also shifts one whole run against another.
 */
double change_drift(struct pair series);

/* A figure that no test applies to. */
struct change change_listed(struct pair pair, const char *path);
/* The percentile under @key in two DISTs. */
struct change change_of_percentile(struct pair dists, const char *key, struct margins margins);
struct change change_of_share(const double shares[2], const double samples[2],
			      struct margins margins);
/* "rate", which comes from the count at @events. More is better. */
struct change change_of_rate(struct pair pair, const char *events, struct margins margins);
/* The number of hitches in two snapshots, and the time frozen. */
struct change change_of_hitches(struct pair snapshots, struct margins margins);
struct change change_of_frozen(struct pair snapshots, struct margins margins);
