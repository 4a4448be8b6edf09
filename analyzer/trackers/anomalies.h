/* A named counter for each way in which a bound bites or the events make no sense. */
#pragma once

#include <stdint.h>

#define ANOMALIES(X)                                                                        \
	X(tasks_evicted) /* exited ones past their bound, or live ones past theirs */       \
	X(switches_mismatched) /* the task that left was not the one last seen to arrive */ \
	X(gpu_events_ignored) /* of an unknown queue, or of too many devices */             \
	X(commands_evicted) /* unanswered, and past the bound */                            \
	X(commands_written_off) /* their replies will never be paired */                    \
	X(seqnos_missing) /* queue events that were never seen */                           \
	X(device_resets)                                                                    \
	X(probes_mismatched) /* the queue event that followed had another type */           \
	X(probes_unused) /* no queue event followed */                                      \
	X(tallies_evicted) /* of processes and contexts */                                  \
	X(codes_merged) /* command or reply codes past the bound, counted as 0xffffffff */  \
	X(objects_evicted)                                                                  \
	X(releases_evicted)                                                                 \
	X(fence_waits_evicted)                                                              \
	X(objects_forgotten) /* because their release might have been missed */             \
	X(streams_evicted)                                                                  \
	X(hitches_undecided) /* long gaps that could not be watched, as too many were */    \
	X(meters_evicted)                                                                   \
	X(findings_evicted)                                                                 \
	X(findings_withdrawn) /* because the trace proved to have a hole there */

#define ANOMALY_AS_FIELD(name) uint64_t name;
struct anomalies {
	ANOMALIES(ANOMALY_AS_FIELD)
};
