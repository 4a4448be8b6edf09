/* All that is known of a trace so far. The rules and the hitch finder only leave marks in it. */
#pragma once

#include "analyzer/trackers/gpu/updates.h"
#include "analyzer/trackers/pauses.h"
#include "analyzer/trackers/sched/coverage.h"

struct trackers {
	struct anomalies anomalies;
	struct timeline timeline;
	struct tasks tasks;
	struct sched sched;
	struct gpu gpu;
	struct coverage coverage;
	struct pauses pauses;
};
