#include "collector/events/schema.h"

#include "collector/pages/bytes.h"
#include "shared/util.h"

/* Zero, as a constant; the build fails unless @condition holds. */
#define MUST(condition, why)                     \
	(0 * sizeof(struct {                     \
		 _Static_assert(condition, why); \
		 char unused;                    \
	 }))
#define SIZE_OF(member) sizeof((struct event){ 0 }.member)
#define FIELD(field_name, field_type, member, check) \
	.name = (field_name), .type = (field_type),  \
	.offset = offsetof(struct event, member) + (check), .size = SIZE_OF(member)
#define NUMBER(name, type, member)                                                     \
	FIELD(name, type, member,                                                      \
	      MUST(SIZE_OF(member) <= 8 && !(SIZE_OF(member) & (SIZE_OF(member) - 1)), \
		   "a number has 1, 2, 4 or 8 bytes"))
#define SIGNED(name, member) NUMBER(name, FIELD_SIGNED, member)
#define UNSIGNED(name, member) NUMBER(name, FIELD_UNSIGNED, member)
#define TIME(name, member) UNSIGNED(name, member), .most = TIME_MAX_NS
#define TEXT(name, member) \
	FIELD(name, FIELD_TEXT, member, MUST(SIZE_OF(member) <= FACT_TEXT_SIZE, "text too long"))
#define LIST(...) ((const struct schema_field[]){ __VA_ARGS__, { 0 } })
#define FIELDS(...)                  \
	.fields =                    \
		(LIST(__VA_ARGS__) + \
		 MUST(ARRAY_SIZE(LIST(__VA_ARGS__)) <= SCHEMA_FIELDS_MAX + 1, "too many fields"))
#define FACT(name, kind) SCHEMA_FACT_SYSTEM, "vgpumon_" name, kind, GROUP_FACT, LIVE_NO

/* binding_decode() relies on the order of these fields, and of sched_switch's. */
#define WAKE_FIELDS                                                      \
	FIELDS({ TEXT("comm", task.name) }, { SIGNED("pid", task.tid) }, \
	       { SIGNED("prio", task.prio) }, { SIGNED("target_cpu", task.target_cpu) })
#define GPU_FIELDS                                                                            \
	FIELDS({ SIGNED("dev", gpu.device), .label = "vdev" }, { UNSIGNED("vq", gpu.queue) }, \
	       { UNSIGNED("type", gpu.type) }, { UNSIGNED("flags", gpu.flags) },              \
	       { UNSIGNED("fence_id", gpu.fence_id) }, { UNSIGNED("ctx_id", gpu.context) },   \
	       { UNSIGNED("num_free", gpu.num_free), .optional = true },                      \
	       { UNSIGNED("seqno", gpu.seqno), .optional = true })
#define FENCE_FIELDS                                                                   \
	FIELDS({ TEXT("driver", fence.driver) }, { TEXT("timeline", fence.timeline) }, \
	       { UNSIGNED("context", fence.context) }, { UNSIGNED("seqno", fence.seqno) })

#define MEMORY(system, name, kind) system, name, kind, GROUP_SCHED, LIVE_IF_PRESENT, FIELDS({ 0 })
#define PROBE_FIELDS \
	FIELDS({ TEXT("reason", probe.reason) }, { UNSIGNED("installed", probe.installed) })
#define HELD_FIELDS                                                              \
	FIELDS({ TIME("since_ns", held.since_ns) }, { TEXT("comm", held.name) }, \
	       { SIGNED("tid", held.tid) }, { SIGNED("tgid", held.pid) },        \
	       { TEXT("function", held.function) },                              \
	       { UNSIGNED("state", held.state), .most = END_STATES - 1 },        \
	       { UNSIGNED("master", held.master), .most = 1 })

/* Leaves out the network's interrupts, which can outnumber all other events. */
#define GPU_AND_DISK_IRQS                                                                        \
	"name ~ \"virtio*-control\" || name ~ \"virtio*-cursor\" || name ~ \"virtio*-req*\" || " \
	"name ~ \"nvme*\" || name ~ \"ahci*\" || name ~ \"ata_*\""

/* A live run enables these in order. Recordings hold the facts, so never change a fact's fields. */
static const struct schema_event events[] = {
	{ "sched", "sched_switch", EVENT_SWITCH, GROUP_SCHED, LIVE_REQUIRED,
	  FIELDS({ TEXT("prev_comm", sw.prev_name) }, { SIGNED("prev_pid", sw.prev_tid) },
		 { SIGNED("prev_prio", sw.prev_prio) },
		 { NUMBER("prev_state", FIELD_STATE, sw.prev_state) },
		 { TEXT("next_comm", sw.next_name) }, { SIGNED("next_pid", sw.next_tid) },
		 { SIGNED("next_prio", sw.next_prio) }) },
	{ "sched", "sched_waking", EVENT_WAKING, GROUP_SCHED, LIVE_REQUIRED, WAKE_FIELDS },
	{ "sched", "sched_wakeup_new", EVENT_WAKING, GROUP_SCHED, LIVE_IF_PRESENT, WAKE_FIELDS },
	{ "sched", "sched_wakeup", EVENT_WAKEUP, GROUP_SCHED, LIVE_NO, WAKE_FIELDS },
	{ "irq", "irq_handler_entry", EVENT_IRQ, GROUP_SCHED, LIVE_IF_PRESENT,
	  FIELDS({ SIGNED("irq", interrupt.number) }, { TEXT("name", interrupt.name) }),
	  .filter = GPU_AND_DISK_IRQS },
	{ "block", "block_rq_complete", EVENT_DISK_DONE, GROUP_SCHED, LIVE_IF_PRESENT,
	  FIELDS({ 0 }) },
	/* Ends come first, so that nothing is seen to begin and never to end. */
	{ MEMORY("vmscan", "mm_vmscan_direct_reclaim_end", EVENT_MEMORY_END) },
	{ MEMORY("vmscan", "mm_vmscan_direct_reclaim_begin", EVENT_MEMORY_BEGIN) },
	{ MEMORY("vmscan", "mm_vmscan_memcg_reclaim_end", EVENT_MEMORY_END) },
	{ MEMORY("vmscan", "mm_vmscan_memcg_reclaim_begin", EVENT_MEMORY_BEGIN) },
	{ MEMORY("compaction", "mm_compaction_end", EVENT_MEMORY_END) },
	{ MEMORY("compaction", "mm_compaction_begin", EVENT_MEMORY_BEGIN) },
	{ NULL, "swap_in_end", EVENT_MEMORY_END, GROUP_SWAP, LIVE_REQUIRED, FIELDS({ 0 }) },
	{ NULL, "swap_in_begin", EVENT_MEMORY_BEGIN, GROUP_SWAP, LIVE_REQUIRED, FIELDS({ 0 }) },

	{ NULL, "input", EVENT_INPUT, GROUP_INPUT, LIVE_REQUIRED,
	  FIELDS({ UNSIGNED("type", input.type) }, { SIGNED("value", input.value) }),
	  .filter = "type == 1 && value == 1" },
	{ "workqueue", "workqueue_execute_start", EVENT_WORK_BEGIN, GROUP_INPUT, LIVE_IF_PRESENT,
	  FIELDS({ NUMBER("work", FIELD_HEX, work.id) }) },
	{ "workqueue", "workqueue_queue_work", EVENT_WORK_QUEUED, GROUP_INPUT, LIVE_IF_PRESENT,
	  FIELDS({ NUMBER("work", FIELD_HEX, work.id) }) },

	{ "task", "task_newtask", EVENT_TASK_NEW, GROUP_TASK, LIVE_IF_PRESENT,
	  FIELDS({ SIGNED("pid", task.tid) }, { TEXT("comm", task.name) },
		 { NUMBER("clone_flags", FIELD_HEX, task.clone_flags) }) },
	{ "task", "task_rename", EVENT_TASK_RENAME, GROUP_TASK, LIVE_IF_PRESENT,
	  FIELDS({ SIGNED("pid", task.tid), .optional = true },
		 { "oldcomm", .type = FIELD_UNUSED, .size = TASK_NAME_SIZE },
		 { TEXT("newcomm", task.name) }, { "oom_score_adj", .type = FIELD_UNUSED }) },
	{ "sched", "sched_process_exec", EVENT_TASK_EXEC, GROUP_TASK, LIVE_IF_PRESENT,
	  FIELDS({ "filename", .type = FIELD_UNUSED }, { SIGNED("pid", task.tid) },
		 { SIGNED("old_pid", task.old_tid) }) },
	{ "sched", "sched_process_exit", EVENT_TASK_EXIT, GROUP_TASK, LIVE_IF_PRESENT,
	  FIELDS({ TEXT("comm", task.name) }, { SIGNED("pid", task.tid) },
		 { SIGNED("prio", task.prio) }) },

	{ "drm", "drm_vblank_event", EVENT_VBLANK, GROUP_DRM, LIVE_IF_PRESENT,
	  FIELDS({ SIGNED("crtc", vblank.crtc) }, { UNSIGNED("seq", vblank.seq) }) },
	{ "dma_fence", "dma_fence_emit", EVENT_FENCE_EMIT, GROUP_DRM, LIVE_NO, FENCE_FIELDS },
	{ "dma_fence", "dma_fence_signaled", EVENT_FENCE_SIGNAL, GROUP_DRM, LIVE_NO, FENCE_FIELDS },
	{ "dma_fence", "dma_fence_wait_end", EVENT_FENCE_WAIT_END, GROUP_DRM, LIVE_IF_PRESENT,
	  FENCE_FIELDS },
	{ "dma_fence", "dma_fence_wait_start", EVENT_FENCE_WAIT, GROUP_DRM, LIVE_IF_PRESENT,
	  FENCE_FIELDS },

	/* Replies come first, so that no command is seen without its reply. */
	{ "virtio_gpu", "virtio_gpu_cmd_response", EVENT_GPU_RESPONSE, GROUP_GPU, LIVE_REQUIRED,
	  GPU_FIELDS },
	{ "virtio_gpu", "virtio_gpu_cmd_queue", EVENT_GPU_QUEUE, GROUP_GPU, LIVE_REQUIRED,
	  GPU_FIELDS },
	{ NULL, "cmd_body", EVENT_GPU_BODY, GROUP_PROBE, LIVE_REQUIRED,
	  FIELDS({ NUMBER("type", FIELD_WIRE, body.type) },
		 { FIELD("body", FIELD_WORDS, body.word, 0), .optional = true }) },

	{ FACT("start", EVENT_START), FIELDS({ UNSIGNED("wall_ns", start.wall_ns) },
					     { UNSIGNED("cpus", start.cpus), .most = CPUS_MAX },
					     { UNSIGNED("sched", start.sched) }) },
	{ FACT("heartbeat", EVENT_HEARTBEAT), FIELDS({ UNSIGNED("lost", heartbeat.lost) }) },
	{ FACT("late", EVENT_LATE), FIELDS({ TIME("until_ns", span.until_ns) }) },
	{ FACT("gap", EVENT_GAP),
	  FIELDS({ TEXT("reason", span.reason) }, { TIME("until_ns", span.until_ns) },
		 { UNSIGNED("lost", span.lost) }) },
	{ FACT("steal", EVENT_STEAL),
	  FIELDS({ TIME("steal_ns", steal.steal_ns) },
		 { UNSIGNED("cpu", steal.cpu), .most = CPUS_MAX - 1 }) },
	{ FACT("thread", EVENT_THREAD),
	  FIELDS({ TEXT("comm", task.name) }, { SIGNED("tid", task.tid) },
		 { SIGNED("tgid", task.pid) }) },
	{ FACT("device", EVENT_DEVICE),
	  FIELDS({ TIME("until_ns", device.until_ns) }, { SIGNED("device", device.device) },
		 { UNSIGNED("change", device.change), .most = DEVICE_GONE }) },
	{ FACT("master", EVENT_MASTER),
	  FIELDS({ TEXT("comm", master.name) }, { SIGNED("device", master.device) },
		 { SIGNED("tgid", master.pid) }) },
	{ FACT("stuck", EVENT_STUCK),
	  FIELDS({ TEXT("comm", stuck.name) }, { SIGNED("tid", stuck.tid) },
		 { SIGNED("device", stuck.device) }, { TEXT("function", stuck.function) },
		 { TIME("since_ns", stuck.since_ns) }) },
	{ FACT("probe", EVENT_PROBE), PROBE_FIELDS },
	{ FACT("display", EVENT_DISPLAY),
	  FIELDS({ SIGNED("device", display.device) }, { UNSIGNED("scanout", display.scanout) },
		 { UNSIGNED("refresh_mhz", display.refresh_mhz) }) },
	{ FACT("features", EVENT_FEATURES),
	  FIELDS({ UNSIGNED("bits", features.bits) }, { UNSIGNED("capsets", features.capsets) },
		 { SIGNED("device", features.device) }) },
	{ FACT("held", EVENT_HELD), HELD_FIELDS },
	{ FACT("throttled", EVENT_THROTTLED),
	  FIELDS({ TIME("throttled_ns", throttled.throttled_ns) },
		 { SIGNED("tgid", throttled.pid) }) },
	{ FACT("blocked", EVENT_BLOCKED), HELD_FIELDS },
	{ FACT("lock_wait", EVENT_LOCK_WAIT),
	  FIELDS({ SIGNED("tid", lock_wait.tid) }, { SIGNED("tgid", lock_wait.pid) },
		 { SIGNED("owner", lock_wait.owner_tid) }) },
	{ FACT("input_probe", EVENT_INPUT_PROBE), PROBE_FIELDS },
	{ FACT("stack_probe", EVENT_STACK_PROBE), PROBE_FIELDS },
	{ FACT("stacks", EVENT_STACKS),
	  FIELDS({ TIME("gap_ns", stacks.gap_ns) }, { TIME("from_ns", stacks.from_ns) },
		 { TIME("until_ns", stacks.until_ns) }, { TEXT("comm", stacks.name) },
		 { SIGNED("tid", stacks.tid) }, { SIGNED("waiter", stacks.waiter_tid) },
		 { UNSIGNED("waiting", stacks.waiting), .most = 1 },
		 { UNSIGNED("failure", stacks.failure), .most = STACK_FAILURES - 1 }) },
	{ FACT("stack_text", EVENT_STACK_TEXT),
	  FIELDS({ TEXT("text", stack_text.text) },
		 { UNSIGNED("which", stack_text.which), .most = STACK_TEXTS - 1 },
		 { UNSIGNED("at", stack_text.at) }) },
	{ FACT("stack_frame", EVENT_STACK_FRAME),
	  FIELDS({ UNSIGNED("offset", stack_frame.offset), .most = INT64_MAX },
		 { UNSIGNED("samples", stack_frame.samples) },
		 { UNSIGNED("depth", stack_frame.depth) }) },
};

_Static_assert(ARRAY_SIZE(events) <= SCHEMA_EVENTS_MAX, "raise SCHEMA_EVENTS_MAX");
_Static_assert(sizeof(struct event) <= UINT8_MAX, "a field's offset and size have 8 bits");

uint64_t schema_kinds(enum schema_group group)
{
	uint64_t kinds = 0;

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (events[i].group == group)
			kinds |= EVENT_BIT(events[i].kind);
	return kinds;
}

const struct schema_event *schema_at(size_t index)
{
	return index < ARRAY_SIZE(events) ? &events[index] : NULL;
}

const struct schema_event *schema_find(const char *system, const char *name, size_t length)
{
	for (const struct schema_event *known = events; known < events + ARRAY_SIZE(events);
	     known++)
		if (strlen(known->name) == length && !memcmp(known->name, name, length))
			return system && known->system && strcmp(system, known->system) != 0 ?
				       NULL :
				       known;
	return NULL;
}

void schema_begin(struct event *event, enum event_kind kind, int32_t tid)
{
	uint64_t time_ns = event->time_ns;
	uint16_t cpu = event->cpu;

	memset(event, 0, sizeof(*event));
	event->time_ns = time_ns;
	event->cpu = cpu;
	event->kind = (uint8_t)kind;
	event->tid = tid;
}

void schema_set_number(struct event *event, const struct schema_field *field, uint64_t value)
{
	bytes_store((char *)event + field->offset, field->size, HOST_BIG_ENDIAN, value);
}

uint64_t schema_number(const struct event *event, const struct schema_field *field)
{
	return bytes_load((const char *)event + field->offset, field->size, HOST_BIG_ENDIAN);
}

void schema_set_text(struct event *event, const struct schema_field *field, const void *text,
		     size_t size)
{
	memcpy((char *)event + field->offset, text, strnlen(text, MIN(size, field->size - 1U)));
}

void schema_set_words(struct event *event, const uint8_t *bytes, size_t size)
{
	event->body.count = (uint32_t)MIN(size / 4, BODY_WORDS);
	for (size_t i = 0; i < event->body.count; i++)
		event->body.word[i] = (uint32_t)bytes_load(bytes + 4 * i, 4, false);
}

bool schema_finish(const struct schema_event *schema, struct event *event, bool complete)
{
	if (event->kind == EVENT_TASK_RENAME && !complete)
		event->task.tid = event->tid;
	if (schema->group == GROUP_GPU)
		event->gpu.has_seqno = complete;
	for (const struct schema_field *field = schema->fields; field->name; field++)
		if (field->most && schema_number(event, field) > field->most)
			return false;
	return true;
}
