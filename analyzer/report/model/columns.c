/* Every table of the reports. Each begins: id, title, tab, sort column, rows in text, list. */
#include "analyzer/report/model/hitch.h"
#include "analyzer/report/model/table.h"

/* A metatrace stage measures either time or a count, so its key does not give the unit. */
static struct label words_stage_sum(const struct scope *scope, const json_t *stage)
{
	return value_format(value_number(stage, "sum"),
			    value_flag(stage, "counter") ? UNIT_COUNT : UNIT_NS);
}

static struct label words_stage_max(const struct scope *scope, const json_t *stage)
{
	return value_format(value_number(stage, "max"),
			    value_flag(stage, "counter") ? UNIT_COUNT : UNIT_NS);
}

/* Gives "" in place of "-", since a column that is empty in every row is left out. */
static struct label words_optional(const struct scope *scope, const json_t *text)
{
	return label_printf("%s", value_string(text, "", ""));
}

static struct label words_names(const json_t *device, const char *key)
{
	if (value_length(device, key))
		return words_list(device, key);
	return label_printf("%s", json_is_array(value_at(device, key)) ? "none" : "-");
}

static struct label words_features(const struct scope *scope, const json_t *device)
{
	return words_names(device, "features");
}

static struct label words_capsets(const struct scope *scope, const json_t *device)
{
	return words_names(device, "capsets");
}

const struct table table_streams = {
	"streams", "Frames", "Streams", "Frames", ROWS_NONE, "streams", .remarks = true,
	.columns = {
		{ "Stream", "", 0, words_stream },
		{ "Frames", "frames", 2, NULL },
		{ "Rate", "rate", 0, NULL },
		{ "Typical", "frame_ns.p50", 1, NULL },
		{ "p99", "frame_ns.p99", 4, NULL },
		{ "Worst", STREAM_WORST, 0, NULL },
		{ "Late", "late", 3, NULL },
		{ "Hitches", "hitches", 0, NULL },
		{ "Frozen", "frozen_ns", 0, NULL },
		{ "Longest still", "", 5, words_stream_still },
	},
};

static struct label words_drawer(const struct scope *scope, const json_t *stream)
{
	return value_is(stream, "kind", "display") ? words_owner(scope, stream) :
						     (struct label){ "" };
}

const struct table table_stream_time = {
	"stream-time", "Where each stream's time went", "Time", "Moving", ROWS_LONG, "streams",
	.note = "A stream is idle when it chose to wait. Time is unexplained when the trace cannot tell.",
	.columns = {
		{ "Stream", "", 0, words_stream },
		{ "Drawn by", "", 1, words_drawer },
		{ "Moving", "time.moving_ns", 0, NULL },
		{ "Frozen", "time.frozen_ns", 0, NULL },
		{ "Idle", "time.idle_ns", 0, NULL },
		{ "Unexplained", "time.unexplained_ns", 0, NULL },
	},
};

const struct table table_input = {
	"input", "Presses of keys and buttons", "Input", "Presses", ROWS_ALL, "input",
	.note = "A lag lasts from a press to the first frame that answers it. An ignored press has none.",
	.hide_zero = "presses",
	.columns = {
		{ "Presses", "presses", 0, NULL },
		{ "Answered", "answered", 0, NULL },
		{ "Late", "late", 0, NULL },
		{ "Typical lag", "lag_ns.p50", 0, NULL },
		{ "p90", "lag_ns.p90", 1, NULL },
		{ "Worst", "lag_ns.max", 0, NULL },
	},
};

const struct table table_hitches = {
	"hitches", "Longest hitches", "Hitches", "Length", ROWS_SHORT, "/hitches.worst",
	.all_list = "/hitches.causes", .all_key = "count",
	.columns = {
		{ "At", "start_ns", 0, words_moment },
		{ "Length", "duration_ns", 0, NULL },
		{ "Stream", "", 0, words_hitch_stream },
		{ "Cause", "", 0, words_activity },
		{ "Culprit", "", 0, words_culprit },
	},
};

const struct table table_hitch_causes = {
	"hitch-causes", "Hitches by cause", "Causes", "Frozen", ROWS_LONG, "/hitches.causes",
	.hide_zero = "count",
	.columns = {
		{ "Cause", "", 0, words_activity },
		{ "Hitches", "count", 0, NULL },
		{ "Frozen", "frozen_ns", 0, NULL },
	},
};

const struct table table_late_causes = {
	"late-causes", "Late frames by cause", "Late", "Time lost", ROWS_LONG, "streams", "late_causes",
	.note = "A frame is late when it takes over 1.5 times its stream's recent pace, unless the program chose to wait. A hitch is a much longer gap: by default, 100 ms and three times that pace.",
	.hide_zero = "count",
	.columns = {
		{ "Stream", "^", 0, words_stream },
		{ "Cause", "", 0, words_activity },
		{ "Late", "count", 0, NULL },
		{ "Time lost", "excess_ns", 0, NULL },
	},
};

const struct table table_queues = {
	"queues", "Queues", "Queues", "Queued", ROWS_LONG, "queues",
	.columns = {
		{ "Queue", "", 0, words_queue },
		{ "Queued", "queued", 0, NULL },
		{ "Rate", "rate", 0, NULL },
		{ "Answered", "answered", 1, NULL },
		{ "Errors", "errors", 0, NULL },
		{ "In flight", "in_flight", 0, NULL },
		{ "Peak", "depth_max", 0, NULL },
		{ "Free", "free.now", 4, NULL },
		{ "Min free", "free.lowest", 2, NULL },
		{ "Unpaired", "unpaired", 5, NULL },
		{ "Pairing", "pairing", 3, NULL },
	},
};

const struct table table_blame = {
	"blame", "Latency by side", NULL, NULL, ROWS_NONE, "queues",
	.note = "The guest's part is the reply worker's wait for a CPU, and its handling of the replies. The wait for ring space comes before the latency starts. Times are summed over commands that may overlap, so they can exceed the length of the run.",
	.columns = {
		{ "Queue", "", 0, words_queue },
		{ "Host", SPLIT_HOST_SHARE, 1, NULL },
		{ "Guest", SPLIT_GUEST_SHARE, 1, NULL },
		{ "With the host", SPLIT_HOST, 0, NULL },
		{ "Worker wait", SPLIT_WORKER, 0, NULL },
		{ "Handling", SPLIT_HANDLING, 0, NULL },
		{ "Ring wait", SPLIT_RING, 0, NULL },
	},
};

const struct table table_commands = {
	"commands", "Command summary", "Types", "Total", ROWS_LONG, "queues", "commands",
	.columns = {
		{ "Queue", "^", 1, words_queue_brief },
		{ "Command", "type", 0, NULL },
		{ "Fenced", "fenced", 0, NULL },
		{ "Count", "latency_ns.count", 0, NULL },
		{ "Errors", "errors", 5, NULL },
		{ "Total", "latency_ns.sum", 3, NULL },
		{ "Share", "time_share", 2, NULL },
		{ "Mean", "latency_ns.mean", 4, NULL },
		{ "p50", "latency_ns.p50", 0, NULL },
		{ "p90", "latency_ns.p90", 6, NULL },
		{ "p99", "latency_ns.p99", 0, NULL },
		{ "p99.9", "latency_ns.p999", 7, NULL },
		{ "Max", "latency_ns.max", 0, NULL },
	},
};

const struct table table_slowest = {
	"slowest", "Slowest answered commands", "Slowest", "Latency", ROWS_ALL, "slowest",
	.all_list = "queues", .all_key = "answered", .remarks = true,
	.columns = {
		{ "At", "time_ns", 0, words_moment },
		{ "Queue", "", 5, words_queue_brief },
		{ "Command", "type", 0, NULL },
		{ "Seqno", "seqno", 2, NULL },
		{ "Owner", "owner", 0, words_owner },
		{ "Latency", "latency_ns", 0, NULL },
		{ "Host", SPLIT_HOST, 0, NULL },
		{ "Worker", SPLIT_WORKER, 1, NULL },
		{ "Handling", SPLIT_HANDLING, 1, NULL },
		{ "Ring wait", SPLIT_RING, 4, NULL },
		{ "Held up", "", 6, words_held_up },
	},
};

const struct table table_pending = {
	"pending", "Unanswered commands", NULL, NULL, ROWS_ALL, "pending",
	.all_list = "queues", .all_key = "in_flight",
	.columns = {
		{ "At", "time_ns", 0, words_moment },
		{ "Queue", "", 2, words_queue_brief },
		{ "Command", "type", 0, NULL },
		{ "Seqno", "seqno", 1, NULL },
		{ "Owner", "owner", 0, words_owner },
		{ "Waiting", "age_ns", 0, NULL },
	},
};

const struct table table_host_time = {
	"host-time", "Time inside the host", NULL, NULL, ROWS_ALL, "/host_trace",
	.note = "Pickup lasts until QEMU takes a command, Queued until it starts the work, and Fence until the GPU has finished. Delivery is the reply's way to the guest. Times are summed over commands that may overlap.",
	.columns = {
		{ "Commands", "commands", 2, NULL },
		{ "Matched", "matched", 0, NULL },
		{ "Pickup", "time.pickup_ns", 0, NULL },
		{ "Queued", "time.queued_ns", 0, NULL },
		{ "Work", "time.work_ns", 0, NULL },
		{ "Fence", "time.fence_ns", 0, NULL },
		{ "Delivery", "time.delivery_ns", 0, NULL },
		{ "Clock error", "uncertainty_ns", 1, NULL },
	},
};

const struct table table_host_commands = {
	"host-commands", "Slowest commands inside the host", "Host", "Latency", ROWS_ALL, "slowest",
	.all_list = "queues", .all_key = "answered", .needs = "host_trace", .remarks = true,
	.columns = {
		{ "At", "time_ns", 2, words_moment },
		{ "Command", "type", 0, NULL },
		{ "Owner", "owner", 1, words_owner },
		{ "Latency", "latency_ns", 0, NULL },
		{ "Pickup", "host.pickup_ns", 0, NULL },
		{ "Queued", "host.queued_ns", 0, NULL },
		{ "Work", "host.work_ns", 0, NULL },
		{ "Fence", "host.fence_ns", 0, NULL },
		{ "Delivery", "host.delivery_ns", 0, NULL },
		{ "Meanwhile", "", 3, words_meanwhile },
	},
};

/* clang-format off */
#define TALLY_COLUMNS \
	{ "Queued", "queued", 2, NULL }, \
	{ "Rate", "rate", 0, NULL }, \
	{ "Errors", "errors", 3, NULL }, \
	{ "In flight", "in_flight", 5, NULL }, \
	{ "Unfenced p50", "unfenced_ns.p50", 6, NULL }, \
	{ "Unfenced p99", "unfenced_ns.p99", 1, NULL }, \
	{ "Fenced p50", "fenced_ns.p50", 6, NULL }, \
	{ "Fenced p99", "fenced_ns.p99", 1, NULL }, \
	{ "Host", SPLIT_HOST_SHARE, 4, NULL }
/* clang-format on */

const struct table table_gpu_processes = {
	"gpu-processes", "Commands by process", "Processes", "Queued", ROWS_SHORT,
	.list = "queues",
	.sublist = "processes",
	.columns = {
		{ "Process", "", 0, words_owner },
		{ "Queue", "^", 0, words_queue_brief },
		TALLY_COLUMNS,
	},
};

const struct table table_gpu_contexts = {
	"gpu-contexts", "Commands by context", "Contexts", "Queued", ROWS_SHORT,
	.list = "queues",
	.sublist = "contexts",
	.columns = {
		{ "Context", "id", 0, NULL },
		{ "Name", "name", 0, NULL },
		{ "Kind", "kind", 4, words_optional },
		{ "Process", "", 3, words_owner },
		{ "Device", "^", 7, words_device },
		TALLY_COLUMNS,
	},
};

const struct table table_replies = {
	"replies", "Replies", "Replies", "Count", ROWS_NONE, "queues", "replies",
	.columns = {
		{ "Queue", "^", 0, words_queue },
		{ "Reply", "reply", 0, NULL },
		{ "Count", "count", 0, NULL },
	},
};

const struct table table_transfers = {
	"transfers", "Transfer summary", "Types", "Time", ROWS_LONG,
	.list = "transfers.devices", .sublist = "summary",
	.note = "Throughput is bytes over latency, so it includes queueing.",
	.columns = {
		{ "Command", "type", 0, NULL },
		{ "Device", "^", 0, words_device_brief },
		{ "Direction", "", 3, words_direction },
		{ "Count", "count", 0, NULL },
		{ "Bytes", "bytes", 0, NULL },
		{ "Unsized", "unsized", 2, NULL },
		{ "Time", "time_ns", 1, NULL },
		{ "Throughput", "byte_rate", 0, NULL },
	},
};

const struct table table_transfer_processes = {
	"transfer-processes", "Transfers by process", "Owners", "Time", ROWS_SHORT,
	.list = "transfers.devices", .sublist = "processes",
	.columns = {
		{ "Process", "", 0, words_owner },
		{ "Device", "^", 0, words_device_brief },
		{ "Command", "type", 0, NULL },
		{ "Count", "count", 0, NULL },
		{ "Bytes", "bytes", 0, NULL },
		{ "Unsized", "unsized", 2, NULL },
		{ "Time", "time_ns", 1, NULL },
		{ "Throughput", "byte_rate", 0, NULL },
	},
};

/* clang-format off */
#define TRANSFER_COLUMNS \
	{ "At", "time_ns", 1, words_moment }, \
	{ "Device", "", 4, words_device }, \
	{ "Command", "type", 0, NULL }, \
	{ "Seqno", "seqno", 1, NULL }, \
	{ "Res.", "resource", 1, NULL }, \
	{ "Owner", "owner", 0, words_owner }, \
	{ "Latency", "latency_ns", 0, NULL }, \
	{ "Bytes", "bytes", 0, NULL }, \
	{ "Throughput", "byte_rate", 0, NULL }

const struct table table_top_transfers = {
	"top-transfers", "Slowest transfers", "Slowest", "Latency", ROWS_ALL, "transfers.top",
	.all_list = "transfers.summary", .all_key = "count", .columns = { TRANSFER_COLUMNS },
};

const struct table table_largest_transfers = {
	"largest-transfers", "Largest transfers", "Largest", "Bytes", ROWS_ALL, "transfers.largest",
	.all_list = "transfers.summary", .all_key = "count", .columns = { TRANSFER_COLUMNS },
};
/* clang-format on */

const struct table table_object_processes = {
	"object-processes", "Live objects by process", "Objects", "Bytes", ROWS_SHORT,
	.list = "/objects.devices", .sublist = "processes",
	.note = "Objects created before the start, or before a loss, are not counted.",
	.columns = {
		{ "Process", "", 0, words_owner },
		{ "Device", "^", 0, words_device_brief },
		{ "Resources", "resources", 0, NULL },
		{ "Bytes", "bytes", 0, NULL },
		{ "Unsized", "unsized", 1, NULL },
		{ "Contexts", "contexts", 0, NULL },
	},
};

const struct table table_contexts = {
	"contexts", "Live contexts", "Contexts", "Created", ROWS_SHORT, "/objects.contexts",
	.all_list = "/objects.processes", .all_key = "contexts",
	.columns = {
		{ "Device", "", 1, words_device },
		{ "Context", "id", 0, NULL },
		{ "Name", "name", 0, NULL },
		{ "Kind", "kind", 4, words_optional },
		{ "Process", "", 0, words_owner },
		{ "Created", "created_ns", 0, words_moment },
		{ "Resources", "attached", 0, NULL },
	},
};

const struct table table_resources = {
	"resources", "Largest live resources", "Resources", "Bytes", ROWS_NONE,
	.list = "/objects.largest",
	.all_list = "/objects.processes", .all_key = "resources",
	.columns = {
		{ "Device", "", 2, words_device },
		{ "Resource", "id", 0, NULL },
		{ "Kind", "kind", 0, NULL },
		{ "Format", "format", 3, NULL },
		{ "Size", "", 0, words_extent },
		{ "Bytes", "bytes", 0, NULL },
		{ "Process", "", 0, words_owner },
		{ "Created", "created_ns", 1, words_moment },
		{ "Backed", "backed", 5, NULL },
		{ "Scanout", "scanout", 1, NULL },
		{ "Contexts", "contexts", 4, NULL },
	},
};

const struct table table_creations = {
	"creations", "Resources created", "Created", "Created", ROWS_SHORT,
	.list = "creations.devices", .sublist = "processes",
	.columns = {
		{ "Process", "", 0, words_owner },
		{ "Device", "^", 0, words_device_brief },
		{ "Created", "resources", 0, NULL },
		{ "Rate", "resource_rate", 0, NULL },
	},
};

const struct table table_cpus = {
	"cpus", "CPUs", "CPUs", "Busy", ROWS_NONE, "sched.cpus",
	.columns = {
		{ "CPU", "cpu", 0, NULL },
		{ "Busy", "busy_share", 0, NULL },
		{ "Steal", "steal_share", 0, NULL },
		{ "Switches", "switches", 0, NULL },
		{ "Rate", "switch_rate", 0, NULL },
		{ "Observed", "observed_ns", 1, NULL },
	},
};

const struct table table_processes = {
	"processes", "Processes", "Processes", "CPU", ROWS_SHORT, "sched.processes",
	.columns = {
		{ "PID", "pid", 0, NULL },
		{ "Name", "name", 0, NULL },
		{ "Threads", "threads", 3, NULL },
		{ "CPU", "cpu_share", 0, NULL },
		{ "Ran", "run_ns", 2, NULL },
		{ "Waited", "waited_ns", 0, NULL },
		{ "Switches", "switches", 1, NULL },
	},
};

const struct table table_tasks = {
	"tasks", "Threads", "Threads", "CPU", ROWS_SHORT, "sched.tasks",
	.omitted = "sched.tasks_omitted",
	.columns = {
		{ "TID", "tid", 0, NULL },
		{ "PID", "pid", 4, NULL },
		{ "Name", "name", 0, NULL },
		{ "Prio", "priority", 1, NULL },
		{ "CPU", "cpu_share", 0, NULL },
		{ "Ran", "run_ns", 2, NULL },
		{ "Switches", "switches", 1, NULL },
		{ "Preempted", "end_states.preempted", 6, NULL },
		{ "Blocked", "end_states.blocked", 7, NULL },
		{ "Slice p50", "slice_ns.p50", 5, NULL },
		{ "Wait p50", "wait_ns.p50", 3, NULL },
		{ "Wait p99", "wait_ns.p99", 0, NULL },
		{ "Wait max", "wait_ns.max", 0, NULL },
		{ "Exited", "exited", 8, NULL },
	},
};

const struct table table_devices = {
	"devices", "Devices", NULL, NULL, ROWS_LONG, "/devices",
	.columns = {
		{ "Device", "", 0, words_device },
		{ "Features", "", 0, words_features },
		{ "Kinds of context", "", 0, words_capsets },
	},
};

const struct table table_buffers = {
	"buffers", "Trace buffers", NULL, NULL, ROWS_NONE, "/health.self.buffers",
	.columns = {
		{ "CPU", "cpu", 0, NULL },
		{ "Size", "bytes", 0, NULL },
		{ "Pages read", "pages", 0, NULL },
		{ "Fullest", "high_water_share", 0, NULL },
	},
};

const struct table table_metatrace = {
	"metatrace", "Metatrace", NULL, NULL, ROWS_LONG, "/health.metatrace.stages",
	.columns = {
		{ "Stage", "name", 0, NULL },
		{ "Tag", "tag", 0, NULL },
		{ "Count", "count", 0, NULL },
		{ "Total", "", 0, words_stage_sum },
		{ "Max", "", 0, words_stage_max },
	},
};
