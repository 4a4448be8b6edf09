#include "analyzer/rules/meters.h"

static void meter_advance(struct meter *meter, uint64_t elapsed_ns)
{
	uint64_t second = elapsed_ns / NS_PER_S;

	for (uint64_t back = 0; back < MIN(second - meter->second, METER_SECONDS); back++) {
		uint64_t *expired = meter->by_second[(second - back) % METER_SECONDS];

		for (size_t i = 0; i < METER_SUMS; i++) {
			meter->sum[i] -= expired[i];
			expired[i] = 0;
		}
	}
	meter->second = second;
}

struct meter *meters_get(struct meter **meters, const struct finding_key *key, uint64_t elapsed_ns,
			 struct anomalies *anomalies)
{
	struct meter *meter;

	/* Moving each one to the end as it is used leaves the idlest first. */
	HASH_FIND(hh, *meters, key, sizeof(*key), meter);
	if (meter) {
		HASH_DELETE(hh, *meters, meter);
	} else if (HASH_COUNT(*meters) == METERS_MAX) {
		meter = *meters;
		HASH_DELETE(hh, *meters, meter);
		*meter = (struct meter){ 0 };
		anomalies->meters_evicted++;
	} else {
		meter = memory_zeroed(1, sizeof(*meter));
	}
	meter->key = *key;
	HASH_ADD(hh, *meters, key, sizeof(*key), meter);
	meter_advance(meter, elapsed_ns);
	return meter;
}
