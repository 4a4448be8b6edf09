/* A figure and the range that chance alone could move it over. docs/views.md has the method. */
#pragma once

#include "analyzer/report/value.h"

/* All NAN when there is no figure. With too few samples the range is 0 to INFINITY. */
struct estimate {
	double value, low, high;
};

/* The percentile of a DIST under @key, which is its quantile @share. */
struct estimate estimate_percentile(const json_t *dist, const char *key, double share);
struct estimate estimate_share(double share, double samples);
struct estimate estimate_rate(double rate, double events);
/* A figure that no test applies to. */
struct estimate estimate_plain(double value);
