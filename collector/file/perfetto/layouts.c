#include "collector/file/perfetto/layouts.h"

#include "shared/util.h"

#define WAKE_NUMBERS 1, 2, 3, 5
#define GPU_NUMBERS 2, 9, 8, 4, 3, 1, 6, 7
#define FENCE_NUMBERS 2, 4, 1, 3

/* From Perfetto's protos/perfetto/trace/ftrace/. The most frequent come first. */
static const struct {
	const char *name;
	uint32_t number;
	uint8_t fields[SCHEMA_FIELDS_MAX];
} messages[] = {
	{ "sched_switch", 4, { 1, 2, 3, 4, 5, 6, 7 } },
	{ "sched_waking", 20, { WAKE_NUMBERS } },
	{ "sched_wakeup", 17, { WAKE_NUMBERS } },
	{ "sched_wakeup_new", 114, { WAKE_NUMBERS } },
	{ "virtio_gpu_cmd_queue", 468, { GPU_NUMBERS } },
	{ "virtio_gpu_cmd_response", 469, { GPU_NUMBERS } },
	{ "task_newtask", 235, { 1, 2, 3 } },
	{ "task_rename", 236, { 1, 2, 3, 4 } },
	{ "sched_process_exec", 237, { 1, 2, 3 } },
	{ "sched_process_exit", 238, { 1, 2, 4 } },
	{ "irq_handler_entry", 36, { 1, 2 } },
	{ "block_rq_complete", 125, { 0 } },
	{ "mm_vmscan_direct_reclaim_begin", 46, { 0 } },
	{ "mm_vmscan_direct_reclaim_end", 47, { 0 } },
	{ "mm_compaction_begin", 99, { 0 } },
	{ "mm_compaction_end", 103, { 0 } },
	{ "workqueue_execute_start", 58, { 1 } },
	{ "workqueue_queue_work", 59, { 1 } },
	{ "drm_vblank_event", 409, { 1, 3 } },
	{ "dma_fence_emit", 415, { FENCE_NUMBERS } },
	{ "dma_fence_signaled", 416, { FENCE_NUMBERS } },
	{ "dma_fence_wait_start", 417, { FENCE_NUMBERS } },
	{ "dma_fence_wait_end", 418, { FENCE_NUMBERS } },
};

static const struct schema_field no_fields[] = { { 0 } };
static const struct schema_field loss_fields[] = {
	{ "until_ns", .offset = offsetof(struct event, span.until_ns), .size = 8,
	  .most = TIME_MAX_NS },
	{ "lost", .offset = offsetof(struct event, span.lost), .size = 8 },
	{ 0 },
};

/* The kinds that stand for no event of the kernel's, or for one of several. */
static const struct schema_event own_events[] = {
	{ .name = "vgpumon_other", .kind = EVENT_OTHER, .fields = no_fields },
	{ .name = "vgpumon_memory_begin", .kind = EVENT_MEMORY_BEGIN, .fields = no_fields },
	{ .name = "vgpumon_memory_end", .kind = EVENT_MEMORY_END, .fields = no_fields },
	{ .name = "vgpumon_loss", .kind = EVENT_LOSS, .fields = loss_fields },
};

void perfetto_layouts_init(struct perfetto_layouts *layouts)
{
	for (layouts->count = 0; layouts->count < ARRAY_SIZE(messages); layouts->count++) {
		struct perfetto_layout *layout = &layouts->all[layouts->count];
		const char *name = messages[layouts->count].name;

		layout->schema = schema_find(NULL, name, strlen(name));
		layout->number = messages[layouts->count].number;
		memcpy(layout->fields, messages[layouts->count].fields, sizeof(layout->fields));
	}
}

const struct perfetto_layout *perfetto_layout_find(const struct perfetto_layouts *layouts,
						   uint32_t number)
{
	for (size_t i = 0; i < layouts->count; i++)
		if (layouts->all[i].number == number)
			return &layouts->all[i];
	return NULL;
}

const struct schema_event *perfetto_schema_named(const char *name, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(own_events); i++)
		if (strlen(own_events[i].name) == length &&
		    !memcmp(own_events[i].name, name, length))
			return &own_events[i];
	return schema_find(NULL, name, length);
}

const struct schema_event *perfetto_schema_of(enum event_kind kind)
{
	const struct schema_event *schema;

	for (size_t i = 0; i < ARRAY_SIZE(own_events); i++)
		if (own_events[i].kind == kind)
			return &own_events[i];
	for (size_t i = 0; (schema = schema_at(i)) && schema->kind != kind; i++)
		continue;
	return schema;
}
