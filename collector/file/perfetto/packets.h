/* The one pass over a Perfetto trace's packets, which keeps those that vgpumon needs. */
#pragma once

#include "collector/file/perfetto/store.h"
#include "shared/event.h"
#include "shared/input.h"

/* For a packet, and for what a compressed one holds. Perfetto's own are under 1 MiB. */
#define PERFETTO_PACKET_MAX (16 * MIB)
/* One bundle of each CPU is in memory at a time. */
#define PERFETTO_BUNDLES_MAX (128 * MIB)

struct perfetto_cpu {
	struct store_list bundles;
	size_t largest_bundle;
	uint64_t lost_at_start, lost_at_end; /* the kernel's counters */
	uint64_t drops_seen; /* perfetto_index.drops at its last bundle */
};

struct perfetto_index {
	struct store store;
	struct store_list process_trees;
	struct perfetto_cpu cpus[CPUS_MAX];
	unsigned int cpu_count; /* one more than the highest that has a bundle */
	char kernel[80];
	uint64_t statistics_ns; /* when the kernel's were last read, or 0 */
	bool ends_early; /* only the packets before some point were read */
	int damage; /* 0 or -EBADMSG */
	struct problem why_damaged;

	uint64_t machine, ftrace_sequence; /* of the last bundle */
	uint64_t drops; /* how often Perfetto's own buffer has lost packets of that sequence */
	size_t largest_bundles; /* the sum of each CPU's largest */
};

/* Whether @input starts like a Perfetto trace. */
bool perfetto_sniff(const struct input *input);
/* @index starts zeroed. The caller closes its store's fd, if that is not negative. */
int perfetto_read_packets(struct perfetto_index *index, struct input *input,
			  struct problem *problem);
