/* Reasons why a hang or a freeze cannot be ruled out, though no rule has found one. */
#pragma once

#include "analyzer/rules/rules.h"

#define RECORD_WHOLE                                                                              \
	"Record with `vgpumon --live --record FILE`, or with `trace-cmd record -e virtio_gpu -e " \
	"sched_switch -e sched_waking`, and keep every event."

struct verdict_words {
	const char *advice;
	const struct finding *finding; /* whose message the text is; or NULL */
	char text[sizeof(((struct described_occurrence *)0)->message)];
};

/* The kinds of event (enum need) that are absent from the trace, or have a hole since @start_ns. */
unsigned int doubts_missing(const struct timeline *timeline, uint64_t start_ns);
/* The gravest doubt about the time since @start_ns, which is the start of @first_slot. */
bool doubts_find(struct verdict_words *doubt, const struct rules *rules, uint64_t start_ns,
		 uint64_t first_slot);
