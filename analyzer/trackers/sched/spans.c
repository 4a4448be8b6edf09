#include "analyzer/trackers/sched/spans.h"

#include <stdlib.h>

#include "shared/memory.h"

/* The search for a wait runs for every reply, so it looks only this far back. */
#define SEARCH_SPANS 16

void spans_init(struct spans *spans)
{
	*spans = (struct spans){ .ring = memory_zeroed(SPANS_MAX, sizeof(struct span)) };
}

void spans_exit(struct spans *spans)
{
	free(spans->ring);
}

const struct span *spans_before(const struct spans *spans, const struct span *span)
{
	const struct span *before = &spans->ring[span->previous % SPANS_MAX];

	/* The numbers wrap, so an old one can come to name a new span. Its time gives that away. */
	if (spans->count - span->previous >= SPANS_MAX || !before->arrived_ns ||
	    before->arrived_ns > span->left_ns)
		return NULL;
	return before;
}

const struct span *spans_long_wait(const struct spans *spans, const struct span *newest,
				   uint64_t since_ns)
{
	const struct span *span = newest, *longest = NULL;

	for (int i = 0; span && span->woken_ns >= since_ns && i < SEARCH_SPANS; i++) {
		if (span_wait_ns(span) >= (longest ? span_wait_ns(longest) : LONG_WAIT_NS))
			longest = span;
		span = spans_before(spans, span);
	}
	return longest;
}
