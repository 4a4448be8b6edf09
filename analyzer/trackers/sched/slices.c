#include "analyzer/trackers/sched/slices.h"

/* A CPU that was idle for more than one part in this many had room for the thread. */
#define IDLE_PARTS 8

int32_t slices_holder(const struct slices *slices, uint64_t since_ns, uint64_t now_ns)
{
	uint64_t lengths_ns[SLICES_MAX], until_ns = now_ns, idle_ns = 0, lead_ns = 0;
	uint64_t held_ns = 0, longest_ns = 0, count = 0;
	bool went_idle = false;
	uint32_t name_hash = 0;
	int32_t holder = 0;

	/* A majority vote, weighted by time: only the name that is left leading can have won. */
	for (; count < MIN(slices->count, SLICES_MAX) && until_ns > since_ns; count++) {
		const struct slice_entry *slice =
			&slices->ring[(slices->count - 1 - count) % SLICES_MAX];
		uint64_t length_ns = until_ns - MAX(slice->start_ns, since_ns);

		until_ns -= length_ns;
		lengths_ns[count] = slice->tid ? length_ns : 0;
		if (!slice->tid) {
			idle_ns += length_ns;
			went_idle |= length_ns && slice->start_ns >= since_ns;
		} else if (slice->name_hash == name_hash) {
			lead_ns += length_ns;
		} else if (length_ns > lead_ns) {
			name_hash = slice->name_hash;
			lead_ns = length_ns - lead_ns;
		} else {
			lead_ns -= length_ns;
		}
	}
	if (until_ns == now_ns || idle_ns > (now_ns - until_ns) / IDLE_PARTS)
		return went_idle ? HOLDER_WENT_IDLE : HOLDER_NONE;
	for (uint64_t i = 0; i < count; i++) {
		const struct slice_entry *slice =
			&slices->ring[(slices->count - 1 - i) % SLICES_MAX];

		if (slice->name_hash != name_hash)
			continue;
		held_ns += lengths_ns[i];
		if (lengths_ns[i] > longest_ns) {
			longest_ns = lengths_ns[i];
			holder = slice->tid;
		}
	}
	return held_ns > (now_ns - until_ns) / 2 ? holder : HOLDER_SEVERAL;
}
