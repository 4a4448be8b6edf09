/* Every table's columns. */
#include "analyzer/report/model/table.h"

/* A stage is either timed or a counter. */
static struct label words_stage_sum(const struct scope *scope, const json_t *stage)
{
	return value_label(stage, "sum", value_flag(stage, "counter") ? UNIT_COUNT : UNIT_NS);
}

static struct label words_stage_max(const struct scope *scope, const json_t *stage)
{
	return value_label(stage, "max", value_flag(stage, "counter") ? UNIT_COUNT : UNIT_NS);
}

const struct table table_queues = {
	.id = "queues",
	.title = "Queues",
	.list = "queues",
	.columns = {
		{ "Queue", "", UNIT_TEXT, 0, words_queue },
		{ "Queued", "queued", UNIT_COUNT, 0, NULL },
		{ "Rate", "rate", UNIT_RATE, 0, NULL },
		{ "Answered", "answered", UNIT_COUNT, 1, NULL },
		{ "Errors", "errors", UNIT_COUNT, 0, NULL },
		{ "In flight", "in_flight", UNIT_COUNT, 0, NULL },
		{ "Peak", "depth_max", UNIT_COUNT, 0, NULL },
		{ "Free", "free.now", UNIT_COUNT, 4, NULL },
		{ "Min free", "free.lowest", UNIT_COUNT, 2, NULL },
		{ "Unpaired", "unpaired", UNIT_COUNT, 5, NULL },
		{ "Pairing", "pairing", UNIT_TEXT, 3, NULL },
	},
};

const struct table table_blame = {
	.id = "blame",
	.title = "Host or guest",
	.list = "queues",
	.note = "The guest's part is the reply worker's wait for a CPU, and its handling of the replies. The wait for ring space comes before the latency starts.",
	.columns = {
		{ "Queue", "", UNIT_TEXT, 0, words_queue },
		{ "Host", "blame.host_share", UNIT_SHARE, 1, NULL },
		{ "Guest", "blame.guest_share", UNIT_SHARE, 1, NULL },
		{ "With the host", "blame.host_ns", UNIT_NS, 0, NULL },
		{ "Worker wait", "blame.worker_ns", UNIT_NS, 0, NULL },
		{ "Handling", "blame.handling_ns", UNIT_NS, 0, NULL },
		{ "Ring wait", "blame.ring_ns", UNIT_NS, 0, NULL },
	},
};

const struct table table_commands = {
	.id = "commands",
	.title = "Command summary",
	.list = "queues",
	.sublist = "commands",
	.columns = {
		{ "Queue", "^", UNIT_TEXT, 1, words_queue_brief },
		{ "Command", "type", UNIT_TEXT, 0, NULL },
		{ "Fenced", "fenced", UNIT_FLAG, 0, NULL },
		{ "Count", "latency_ns.count", UNIT_COUNT, 0, NULL },
		{ "Errors", "errors", UNIT_COUNT, 5, NULL },
		{ "Total", "latency_ns.sum", UNIT_NS, 3, NULL },
		{ "Share", "time_share", UNIT_SHARE, 2, NULL },
		{ "Mean", "latency_ns.mean", UNIT_NS, 4, NULL },
		{ "p50", "latency_ns.p50", UNIT_NS, 0, NULL },
		{ "p90", "latency_ns.p90", UNIT_NS, 6, NULL },
		{ "p99", "latency_ns.p99", UNIT_NS, 0, NULL },
		{ "p99.9", "latency_ns.p999", UNIT_NS, 7, NULL },
		{ "Max", "latency_ns.max", UNIT_NS, 0, NULL },
	},
};

const struct table table_slowest = {
	.id = "slowest",
	.title = "Slowest commands",
	.list = "slowest",
	.columns = {
		{ "At", "time_ns", UNIT_MOMENT, 0, NULL },
		{ "Queue", "", UNIT_TEXT, 5, words_queue_brief },
		{ "Command", "type", UNIT_TEXT, 0, NULL },
		{ "Seqno", "seqno", UNIT_ID, 2, NULL },
		{ "Owner", "owner", UNIT_TEXT, 0, words_owner },
		{ "Latency", "latency_ns", UNIT_NS, 0, NULL },
		{ "Host", "blame.host_ns", UNIT_NS, 0, NULL },
		{ "Worker", "blame.worker_ns", UNIT_NS, 1, NULL },
		{ "Handling", "blame.handling_ns", UNIT_NS, 1, NULL },
		{ "Ring wait", "blame.ring_ns", UNIT_NS, 4, NULL },
		{ "Held up", "", UNIT_TEXT, 6, words_cause },
	},
};

/* clang-format off */
#define TALLY_COLUMNS \
	{ "Queued", "queued", UNIT_COUNT, 2, NULL }, \
	{ "Rate", "rate", UNIT_RATE, 0, NULL }, \
	{ "Errors", "errors", UNIT_COUNT, 3, NULL }, \
	{ "In flight", "in_flight", UNIT_COUNT, 5, NULL }, \
	{ "Unfenced p50", "unfenced_ns.p50", UNIT_NS, 6, NULL }, \
	{ "Unfenced p99", "unfenced_ns.p99", UNIT_NS, 1, NULL }, \
	{ "Fenced p50", "fenced_ns.p50", UNIT_NS, 6, NULL }, \
	{ "Fenced p99", "fenced_ns.p99", UNIT_NS, 1, NULL }, \
	{ "Host", "blame.host_share", UNIT_SHARE, 4, NULL }
/* clang-format on */

const struct table table_gpu_processes = {
	.id = "gpu-processes",
	.title = "Commands by process",
	.list = "queues",
	.sublist = "processes",
	.columns = {
		{ "Process", "", UNIT_TEXT, 0, words_owner },
		{ "Queue", "^", UNIT_TEXT, 0, words_queue_brief },
		TALLY_COLUMNS,
	},
};

const struct table table_gpu_contexts = {
	.id = "gpu-contexts",
	.title = "Commands by context",
	.list = "queues",
	.sublist = "contexts",
	.columns = {
		{ "Context", "id", UNIT_ID, 0, NULL },
		{ "Name", "name", UNIT_TEXT, 0, NULL },
		{ "Process", "", UNIT_TEXT, 3, words_owner },
		{ "Device", "^", UNIT_TEXT, 7, words_device },
		TALLY_COLUMNS,
	},
};

const struct table table_replies = {
	.id = "replies",
	.title = "Replies",
	.list = "queues",
	.sublist = "replies",
	.columns = {
		{ "Queue", "^", UNIT_TEXT, 0, words_queue },
		{ "Reply", "reply", UNIT_TEXT, 0, NULL },
		{ "Count", "count", UNIT_COUNT, 0, NULL },
	},
};

const struct table table_frames = {
	.id = "frames",
	.title = "Frames",
	.list = "scanouts",
	.columns = {
		{ "Display", "", UNIT_TEXT, 0, words_scanout },
		{ "Process", "", UNIT_TEXT, 1, words_owner },
		{ "Frames", "frames", UNIT_COUNT, 0, NULL },
		{ "Rate", "rate", UNIT_RATE, 0, NULL },
		{ "Late", "late", UNIT_COUNT, 0, NULL },
		{ "p50", "frame_ns.p50", UNIT_NS, 0, NULL },
		{ "p90", "frame_ns.p90", UNIT_NS, 3, NULL },
		{ "p99", "frame_ns.p99", UNIT_NS, 0, NULL },
		{ "Max", "frame_ns.max", UNIT_NS, 2, NULL },
	},
};

const struct table table_transfers = {
	.id = "transfers",
	.title = "Transfer summary",
	.list = "transfers.summary",
	.note = "Throughput is bytes over latency, so it includes queueing.",
	.columns = {
		{ "Command", "type", UNIT_TEXT, 0, NULL },
		{ "Direction", "", UNIT_TEXT, 3, words_direction },
		{ "Count", "count", UNIT_COUNT, 0, NULL },
		{ "Bytes", "bytes", UNIT_BYTES, 0, NULL },
		{ "Unsized", "unsized", UNIT_COUNT, 2, NULL },
		{ "Time", "time_ns", UNIT_NS, 1, NULL },
		{ "Throughput", "byte_rate", UNIT_BYTE_RATE, 0, NULL },
	},
};

const struct table table_transfer_processes = {
	.id = "transfer-processes",
	.title = "Transfers by process",
	.list = "transfers.processes",
	.columns = {
		{ "Process", "", UNIT_TEXT, 0, words_owner },
		{ "Command", "type", UNIT_TEXT, 0, NULL },
		{ "Count", "count", UNIT_COUNT, 0, NULL },
		{ "Bytes", "bytes", UNIT_BYTES, 0, NULL },
		{ "Unsized", "unsized", UNIT_COUNT, 2, NULL },
		{ "Time", "time_ns", UNIT_NS, 1, NULL },
		{ "Throughput", "byte_rate", UNIT_BYTE_RATE, 0, NULL },
	},
};

const struct table table_top_transfers = {
	.id = "top-transfers",
	.title = "Longest transfers",
	.list = "transfers.top",
	.columns = {
		{ "At", "time_ns", UNIT_MOMENT, 1, NULL },
		{ "Device", "", UNIT_TEXT, 4, words_device },
		{ "Command", "type", UNIT_TEXT, 0, NULL },
		{ "Seqno", "seqno", UNIT_ID, 1, NULL },
		{ "Res.", "resource", UNIT_ID, 1, NULL },
		{ "Owner", "owner", UNIT_TEXT, 0, words_owner },
		{ "Latency", "latency_ns", UNIT_NS, 0, NULL },
		{ "Bytes", "bytes", UNIT_BYTES, 0, NULL },
		{ "Throughput", "byte_rate", UNIT_BYTE_RATE, 0, NULL },
	},
};

const struct table table_object_processes = {
	.id = "object-processes",
	.title = "Live objects by process",
	.list = "/objects.processes",
	.note = "Objects created before the start, or before a loss, are not counted.",
	.columns = {
		{ "Process", "", UNIT_TEXT, 0, words_owner },
		{ "Resources", "resources", UNIT_COUNT, 0, NULL },
		{ "Bytes", "bytes", UNIT_BYTES, 0, NULL },
		{ "Unsized", "unsized", UNIT_COUNT, 1, NULL },
		{ "Contexts", "contexts", UNIT_COUNT, 0, NULL },
	},
};

const struct table table_contexts = {
	.id = "contexts",
	.title = "Live contexts",
	.list = "/objects.contexts",
	.columns = {
		{ "Device", "", UNIT_TEXT, 1, words_device },
		{ "Context", "id", UNIT_ID, 0, NULL },
		{ "Name", "name", UNIT_TEXT, 0, NULL },
		{ "Process", "", UNIT_TEXT, 0, words_owner },
		{ "Created", "created_ns", UNIT_MOMENT, 0, NULL },
		{ "Resources", "attached", UNIT_COUNT, 0, NULL },
	},
};

const struct table table_resources = {
	.id = "resources",
	.title = "Largest live resources",
	.list = "/objects.largest",
	.columns = {
		{ "Device", "", UNIT_TEXT, 2, words_device },
		{ "Resource", "id", UNIT_ID, 0, NULL },
		{ "Kind", "kind", UNIT_TEXT, 0, NULL },
		{ "Format", "format", UNIT_ID, 3, NULL },
		{ "Size", "", UNIT_TEXT, 0, words_extent },
		{ "Bytes", "bytes", UNIT_BYTES, 0, NULL },
		{ "Process", "", UNIT_TEXT, 0, words_owner },
		{ "Created", "created_ns", UNIT_MOMENT, 1, NULL },
		{ "Backed", "backed", UNIT_FLAG, 5, NULL },
		{ "Scanout", "scanout", UNIT_ID, 1, NULL },
		{ "Contexts", "contexts", UNIT_COUNT, 4, NULL },
	},
};

const struct table table_creations = {
	.id = "creations",
	.title = "Resources created",
	.list = "creations.processes",
	.columns = {
		{ "Process", "", UNIT_TEXT, 0, words_owner },
		{ "Created", "resources", UNIT_COUNT, 0, NULL },
		{ "Rate", "resource_rate", UNIT_RATE, 0, NULL },
	},
};

const struct table table_cpus = {
	.id = "cpus",
	.title = "CPUs",
	.list = "sched.cpus",
	.columns = {
		{ "CPU", "cpu", UNIT_ID, 0, NULL },
		{ "Busy", "busy_share", UNIT_SHARE, 0, NULL },
		{ "Steal", "steal_share", UNIT_SHARE, 0, NULL },
		{ "Switches", "switches", UNIT_COUNT, 0, NULL },
		{ "Rate", "switch_rate", UNIT_RATE, 0, NULL },
		{ "Observed", "observed_ns", UNIT_NS, 1, NULL },
	},
};

const struct table table_processes = {
	.id = "processes",
	.title = "Processes",
	.list = "sched.processes",
	.columns = {
		{ "PID", "pid", UNIT_ID, 0, NULL },
		{ "Name", "name", UNIT_TEXT, 0, NULL },
		{ "Threads", "threads", UNIT_COUNT, 3, NULL },
		{ "CPU", "cpu_share", UNIT_SHARE, 0, NULL },
		{ "Ran", "run_ns", UNIT_NS, 2, NULL },
		{ "Waited", "waited_ns", UNIT_NS, 0, NULL },
		{ "Switches", "switches", UNIT_COUNT, 1, NULL },
	},
};

const struct table table_tasks = {
	.id = "tasks",
	.title = "Threads",
	.list = "sched.tasks",
	.columns = {
		{ "TID", "tid", UNIT_ID, 0, NULL },
		{ "PID", "pid", UNIT_ID, 4, NULL },
		{ "Name", "name", UNIT_TEXT, 0, NULL },
		{ "Prio", "priority", UNIT_ID, 1, NULL },
		{ "CPU", "cpu_share", UNIT_SHARE, 0, NULL },
		{ "Ran", "run_ns", UNIT_NS, 2, NULL },
		{ "Switches", "switches", UNIT_COUNT, 1, NULL },
		{ "Preempted", "end_states.preempted", UNIT_COUNT, 6, NULL },
		{ "Blocked", "end_states.blocked", UNIT_COUNT, 7, NULL },
		{ "Slice p50", "slice_ns.p50", UNIT_NS, 5, NULL },
		{ "Wait p50", "wait_ns.p50", UNIT_NS, 3, NULL },
		{ "Wait p99", "wait_ns.p99", UNIT_NS, 0, NULL },
		{ "Wait max", "wait_ns.max", UNIT_NS, 0, NULL },
		{ "Exited", "exited", UNIT_FLAG, 8, NULL },
	},
};

const struct table table_buffers = {
	.id = "buffers",
	.title = "Trace buffers",
	.list = "/health.self.buffers",
	.columns = {
		{ "CPU", "cpu", UNIT_ID, 0, NULL },
		{ "Size", "bytes", UNIT_BYTES, 0, NULL },
		{ "Pages read", "pages", UNIT_COUNT, 0, NULL },
		{ "Fullest", "high_water_share", UNIT_SHARE, 0, NULL },
	},
};

const struct table table_metatrace = {
	.id = "metatrace",
	.title = "Metatrace",
	.list = "/health.metatrace.stages",
	.columns = {
		{ "Stage", "name", UNIT_TEXT, 0, NULL },
		{ "Tag", "tag", UNIT_TEXT, 0, NULL },
		{ "Count", "count", UNIT_COUNT, 0, NULL },
		{ "Total", "", UNIT_NS, 0, words_stage_sum },
		{ "Max", "", UNIT_NS, 0, words_stage_max },
	},
};
