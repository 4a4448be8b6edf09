/* The packets from which Perfetto makes its own CPU, thread and process tracks. */
#pragma once

#include "analyzer/export/protobuf.h"
#include "shared/event.h"
#include "shared/sink.h"

/* Perfetto refuses a whole trace that names a CPU past these. */
#define PERFETTO_CPUS_MAX 1024

struct kernel_packets {
	struct sink sink;
	struct protobuf out;
	/* Each CPU's events, until they fill a packet. */
	struct protobuf bundles[PERFETTO_CPUS_MAX];
	uint64_t lost[PERFETTO_CPUS_MAX];
};

/* @release is the kernel's, or empty. */
void kernel_packets_init(struct kernel_packets *packets, struct sink sink, const char *release);
void kernel_packets_exit(struct kernel_packets *packets);

/* Takes SWITCH, WAKING, TASK_NEW, TASK_RENAME, GPU_QUEUE, GPU_RESPONSE, THREAD, LOSS and GAP. */
void kernel_packets_add(struct kernel_packets *packets, const struct event *event);
void kernel_packets_flush(struct kernel_packets *packets);
