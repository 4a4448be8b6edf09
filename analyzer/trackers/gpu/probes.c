#include "analyzer/trackers/gpu/probes.h"

#include <string.h>

static unsigned int find(const struct probes *probes, int32_t tid)
{
	unsigned int at = 0;

	while (at < probes->count && probes->records[at].tid != tid)
		at++;
	return at;
}

static void remove_at(struct probes *probes, unsigned int at)
{
	probes->count--;
	memmove(probes->records + at, probes->records + at + 1,
		(probes->count - at) * sizeof(probes->records[0]));
}

void probes_add(struct probes *probes, const struct event *event)
{
	/* Drop this thread's unused record or, if the table is full, the oldest. */
	unsigned int at = find(probes, event->tid) % PROBES_MAX;

	if (at < probes->count) {
		probes->anomalies->probes_unused++;
		remove_at(probes, at);
	}
	probes->records[probes->count++] =
		(struct probe_record){ event->time_ns, event->tid, event->body };
}

bool probes_take(struct probes *probes, const struct event *event, struct probe_record *record)
{
	unsigned int at = find(probes, event->tid);

	if (at == probes->count)
		return false;
	*record = probes->records[at];
	remove_at(probes, at);
	probes->anomalies->probes_mismatched += record->body.type != event->gpu.type;
	return record->body.type == event->gpu.type;
}

void probes_drop_all(struct probes *probes)
{
	probes->anomalies->probes_unused += probes->count;
	probes->count = 0;
}
