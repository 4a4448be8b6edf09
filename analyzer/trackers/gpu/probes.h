/*
 * Probe records that await their queue event. The probe fires before the wait for ring space and
 * names no device, so a record belongs to the next control command of the same thread.
 */
#pragma once

#include "analyzer/trackers/anomalies.h"
#include "shared/event.h"

#define PROBES_MAX 64

struct probe_record {
	uint64_t time_ns;
	int32_t tid;
	struct event_body body;
};

struct probes {
	struct probe_record records[PROBES_MAX]; /* oldest first */
	unsigned int count;
	struct anomalies *anomalies;
};

void probes_add(struct probes *probes, const struct event *event);
/* True if the thread behind the queue event @event has a record of the same type. */
bool probes_take(struct probes *probes, const struct event *event, struct probe_record *record);
void probes_drop_all(struct probes *probes);
