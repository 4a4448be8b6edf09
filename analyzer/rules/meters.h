/*
 * A meter holds one rule's sums about one subject, over the last ten seconds. That span does not
 * follow --window, so how the figures are shown never changes what is found.
 */
#pragma once

#include "analyzer/rules/findings.h"

#define METER_SECONDS 10
#define METER_SUMS 6
#define METERS_MAX 1024

struct meter {
	struct finding_key key;
	uint64_t sum[METER_SUMS];
	uint64_t state[METER_SUMS]; /* this and the next two are the rule's own, and never expire */
	struct who who;
	struct finding_key finding;
	uint64_t second, by_second[METER_SECONDS][METER_SUMS];
	UT_hash_handle hh;
};

/* Finds or adds a meter, and expires old sums. It may evict any but the last one returned. */
struct meter *meters_get(struct meter **meters, const struct finding_key *key, uint64_t elapsed_ns,
			 struct anomalies *anomalies);

static inline void meter_add(struct meter *meter, unsigned int sum, uint64_t amount)
{
	meter->sum[sum] += amount;
	meter->by_second[meter->second % METER_SECONDS][sum] += amount;
}
