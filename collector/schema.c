#include "collector/schema.h"

#include "collector/bytes.h"
#include "shared/util.h"

#define IN(member) \
	.offset = offsetof(struct event, member), .size = sizeof((struct event){ 0 }.member)

/* binding_decode() relies on the order of these two lists. */
static const struct schema_field switch_fields[] = {
	{ "prev_comm", .type = FIELD_TEXT, IN(sw.prev_name) },
	{ "prev_pid", .type = FIELD_SIGNED, IN(sw.prev_tid) },
	{ "prev_prio", .type = FIELD_SIGNED, IN(sw.prev_prio) },
	{ "prev_state", .type = FIELD_STATE, IN(sw.prev_state) },
	{ "next_comm", .type = FIELD_TEXT, IN(sw.next_name) },
	{ "next_pid", .type = FIELD_SIGNED, IN(sw.next_tid) },
	{ "next_prio", .type = FIELD_SIGNED, IN(sw.next_prio) },
	{ 0 },
};

static const struct schema_field waking_fields[] = {
	{ "comm", .type = FIELD_TEXT, IN(task.name) },
	{ "pid", .type = FIELD_SIGNED, IN(task.tid) },
	{ "prio", .type = FIELD_SIGNED, IN(task.prio) },
	{ "target_cpu", .type = FIELD_SIGNED, IN(task.target_cpu) },
	{ 0 },
};

static const struct schema_field new_fields[] = {
	{ "pid", .type = FIELD_SIGNED, IN(task.tid) },
	{ "comm", .type = FIELD_TEXT, IN(task.name) },
	{ "clone_flags", .type = FIELD_HEX, IN(task.clone_flags) },
	{ 0 },
};

static const struct schema_field rename_fields[] = {
	{ "pid", .type = FIELD_SIGNED, IN(task.tid), .optional = true },
	{ "oldcomm", .type = FIELD_UNUSED, .size = TASK_NAME_SIZE },
	{ "newcomm", .type = FIELD_TEXT, IN(task.name) },
	{ "oom_score_adj", .type = FIELD_UNUSED },
	{ 0 },
};

static const struct schema_field exec_fields[] = {
	{ "filename", .type = FIELD_UNUSED },
	{ "pid", .type = FIELD_SIGNED, IN(task.tid) },
	{ "old_pid", .type = FIELD_SIGNED, IN(task.old_tid) },
	{ 0 },
};

static const struct schema_field exit_fields[] = {
	{ "comm", .type = FIELD_TEXT, IN(task.name) },
	{ "pid", .type = FIELD_SIGNED, IN(task.tid) },
	{ "prio", .type = FIELD_SIGNED, IN(task.prio) },
	{ 0 },
};

static const struct schema_field gpu_fields[] = {
	{ "dev", "vdev", .type = FIELD_SIGNED, IN(gpu.device) },
	{ "vq", IN(gpu.queue) },
	{ "type", IN(gpu.type) },
	{ "flags", IN(gpu.flags) },
	{ "fence_id", IN(gpu.fence_id) },
	{ "ctx_id", IN(gpu.context) },
	{ "num_free", IN(gpu.num_free), .optional = true },
	{ "seqno", IN(gpu.seqno), .optional = true },
	{ 0 },
};

static const struct schema_field body_fields[] = {
	{ "type", .type = FIELD_WIRE, IN(body.type) },
	{ "body", .type = FIELD_WORDS, IN(body.word), .optional = true },
	{ 0 },
};

static const struct schema_field start_fields[] = {
	{ "wall_ns", IN(start.wall_ns) },
	{ "cpus", IN(start.cpus) },
	{ "sched", IN(start.sched) },
	{ 0 },
};

static const struct schema_field heartbeat_fields[] = {
	{ "lost", IN(heartbeat.lost) },
	{ 0 },
};

static const struct schema_field late_fields[] = {
	{ "until_ns", IN(span.until_ns) },
	{ 0 },
};

static const struct schema_field gap_fields[] = {
	{ "reason", .type = FIELD_TEXT, IN(span.reason) },
	{ "until_ns", IN(span.until_ns) },
	{ "lost", IN(span.lost) },
	{ 0 },
};

static const struct schema_field steal_fields[] = {
	{ "steal_ns", IN(steal.steal_ns) },
	{ "cpu", IN(steal.cpu) },
	{ 0 },
};

static const struct schema_field thread_fields[] = {
	{ "comm", .type = FIELD_TEXT, IN(task.name) },
	{ "tid", .type = FIELD_SIGNED, IN(task.tid) },
	{ "tgid", .type = FIELD_SIGNED, IN(task.pid) },
	{ 0 },
};

static const struct schema_field device_fields[] = {
	{ "until_ns", IN(device.until_ns) },
	{ "device", .type = FIELD_SIGNED, IN(device.device) },
	{ "change", IN(device.change) },
	{ 0 },
};

static const struct schema_field master_fields[] = {
	{ "comm", .type = FIELD_TEXT, IN(master.name) },
	{ "device", .type = FIELD_SIGNED, IN(master.device) },
	{ "tgid", .type = FIELD_SIGNED, IN(master.pid) },
	{ 0 },
};

static const struct schema_field stuck_fields[] = {
	{ "comm", .type = FIELD_TEXT, IN(stuck.name) },
	{ "tid", .type = FIELD_SIGNED, IN(stuck.tid) },
	{ "device", .type = FIELD_SIGNED, IN(stuck.device) },
	{ "function", .type = FIELD_TEXT, IN(stuck.function) },
	{ "since_ns", IN(stuck.since_ns) },
	{ 0 },
};

static const struct schema_field probe_fields[] = {
	{ "reason", .type = FIELD_TEXT, IN(probe.reason) },
	{ "installed", IN(probe.installed) },
	{ 0 },
};

static const struct schema_event events[] = {
	{ "sched", "sched_switch", EVENT_SWITCH, switch_fields },
	{ "sched", "sched_waking", EVENT_WAKING, waking_fields },
	{ "sched", "sched_wakeup", EVENT_WAKING, waking_fields },
	{ "sched", "sched_wakeup_new", EVENT_WAKING, waking_fields },
	{ "task", "task_newtask", EVENT_TASK_NEW, new_fields },
	{ "task", "task_rename", EVENT_TASK_RENAME, rename_fields },
	{ "sched", "sched_process_exec", EVENT_TASK_EXEC, exec_fields },
	{ "sched", "sched_process_exit", EVENT_TASK_EXIT, exit_fields },
	{ "virtio_gpu", "virtio_gpu_cmd_queue", EVENT_GPU_QUEUE, gpu_fields },
	{ "virtio_gpu", "virtio_gpu_cmd_response", EVENT_GPU_RESPONSE, gpu_fields },
	{ NULL, "cmd_body", EVENT_GPU_BODY, body_fields },
	{ SCHEMA_FACT_SYSTEM, "vgpumon_start", EVENT_START, start_fields },
	{ SCHEMA_FACT_SYSTEM, "vgpumon_heartbeat", EVENT_HEARTBEAT, heartbeat_fields },
	{ SCHEMA_FACT_SYSTEM, "vgpumon_late", EVENT_LATE, late_fields },
	{ SCHEMA_FACT_SYSTEM, "vgpumon_gap", EVENT_GAP, gap_fields },
	{ SCHEMA_FACT_SYSTEM, "vgpumon_steal", EVENT_STEAL, steal_fields },
	{ SCHEMA_FACT_SYSTEM, "vgpumon_thread", EVENT_THREAD, thread_fields },
	{ SCHEMA_FACT_SYSTEM, "vgpumon_device", EVENT_DEVICE, device_fields },
	{ SCHEMA_FACT_SYSTEM, "vgpumon_master", EVENT_MASTER, master_fields },
	{ SCHEMA_FACT_SYSTEM, "vgpumon_stuck", EVENT_STUCK, stuck_fields },
	{ SCHEMA_FACT_SYSTEM, "vgpumon_probe", EVENT_PROBE, probe_fields },
};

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
	char *to = (char *)event + field->offset;
	uint32_t narrow = (uint32_t)value;

	if (field->size == sizeof(narrow))
		memcpy(to, &narrow, sizeof(narrow));
	else
		memcpy(to, &value, sizeof(value));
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

bool schema_finish(struct event *event, bool complete)
{
	switch (event->kind) {
	case EVENT_TASK_RENAME:
		if (!complete)
			event->task.tid = event->tid;
		return true;
	case EVENT_GPU_QUEUE:
	case EVENT_GPU_RESPONSE:
		event->gpu.has_seqno = complete;
		return true;
	case EVENT_START:
		return event->start.cpus <= CPUS_MAX;
	case EVENT_LATE:
	case EVENT_GAP:
		return event->span.until_ns <= TIME_MAX_NS;
	case EVENT_STEAL:
		return event->steal.cpu < CPUS_MAX && event->steal.steal_ns < TIME_MAX_NS;
	case EVENT_DEVICE:
		return event->device.until_ns <= TIME_MAX_NS && event->device.change <= DEVICE_GONE;
	case EVENT_STUCK:
		return event->stuck.since_ns < TIME_MAX_NS;
	default:
		return true;
	}
}
