#include "analyzer/trackers/gpu/updates.h"

#define UNPAIRED_MAX_NS NS_PER_S

static bool begin_update(struct gpu *gpu, const struct event *event, struct gpu_update *update)
{
	const struct event_gpu *fields = &event->gpu;
	struct device *device =
		fields->queue < GPU_QUEUES ? gpu_device_get(gpu, fields->device) : NULL;
	struct queue *queue = device ? &device->queues[fields->queue] : NULL;

	if (queue && !queue->seen && !fields->has_seqno)
		queue->pairing.mode =
			fields->queue == GPU_CONTROL ? PAIRING_INFERRED : PAIRING_NONE;
	if (!queue || fields->has_seqno != (queue->pairing.mode == PAIRING_EXACT)) {
		gpu->anomalies->gpu_events_ignored++;
		return false;
	}
	queue->seen = true;
	gpu->timeline->recorded |= event->kind == EVENT_GPU_QUEUE ? NEED_COMMANDS : NEED_REPLIES;
	*update = (struct gpu_update){
		.device = device,
		.queue = queue,
		.command = { .queued_ns = event->time_ns,
			     .latency_ns = UNKNOWN,
			     .seqno = fields->has_seqno ? fields->seqno : UNKNOWN,
			     .fence_id = fields->fence_id,
			     .bytes = UNKNOWN,
			     .device = fields->device,
			     .queue = fields->queue,
			     .flags = fields->flags,
			     .context = fields->context,
			     .split.ring_ns = UNKNOWN },
		.depth_before = queue->pairing.in_flight,
		.parked_before = queue->pairing.parked,
		.was_trusted = pairing_replies_trusted(&queue->pairing),
		.previous_event_ns = queue->pairing.last_event_ns,
		.previous_reply_ns = queue->pairing.last_reply_ns,
		.full_since_ns = queue->pairing.full_since_ns,
	};
	return true;
}

/* The queue's numbers have jumped, so whatever was pending may have been answered unseen. */
static void note_jump(struct gpu *gpu, struct gpu_update *update)
{
	struct pairing *pairing = &update->queue->pairing;

	if (!timeline_whole_since(gpu->timeline, pairing->last_queue_ns))
		return;
	gpu_note_hole(gpu, NEED_GPU, pairing->last_queue_ns);
	pairing_invalidate(pairing, gpu->timeline->now_ns);
	probes_drop_all(&gpu->probes);
	update->depth_before = 0;
	update->full_since_ns = 0;
}

static void check_replies(struct gpu *gpu, struct pairing *pairing)
{
	if (pairing->missing_since_ns)
		gpu_note_hole(gpu, NEED_REPLIES, pairing->missing_since_ns);
	pairing->missing_since_ns = 0;
}

static void follow_sequence(struct gpu *gpu, const struct event *event, struct gpu_update *update)
{
	enum pairing_sequence sequence = pairing_follow(&update->queue->pairing, event);
	bool control = event->gpu.queue == GPU_CONTROL;

	if (sequence == SEQUENCE_RESTARTED && control && update->device->restart_known) {
		update->device->restart_known = false;
	} else if (sequence != SEQUENCE_NEXT && control) {
		objects_forget(&update->device->objects, 0);
		frames_invalidate(&update->device->frames);
	}
	if (sequence == SEQUENCE_SKIPPED)
		note_jump(gpu, update);
	if (sequence != SEQUENCE_RESTARTED)
		return;
	gpu->anomalies->device_resets += control;
	for (uint32_t queue = event->gpu.queue; queue < GPU_QUEUES; queue++)
		pairing_restart(&update->device->queues[queue].pairing);
	update->depth_before = update->queue->pairing.in_flight;
}

static void read_probe(struct gpu *gpu, const struct event *event, const struct task *submitter,
		       struct command *command, struct body *body)
{
	struct probe_record record;
	bool found = event->gpu.queue == GPU_CONTROL && probes_take(&gpu->probes, event, &record) &&
		     timeline_whole_since(gpu->timeline, record.time_ns);

	body_parse(body, found ? &record.body : NULL);
	command->resource = body->resource;
	if (!found)
		return;
	/* A full ring puts the submitter to sleep; if it never slept, there was room. */
	if (gpu->sched->traced && submitter->slept_ns < record.time_ns)
		command->split.ring_ns = 0;
	else
		command->split.ring_ns = event->time_ns - record.time_ns;
}

static bool is_display_work(const struct command *command)
{
	return command->queue == GPU_CURSOR || gpu_sets_scanout(command->type) ||
	       command->type == GPU_RESOURCE_FLUSH || command->type == GPU_TRANSFER_TO_HOST_2D;
}

static void find_owner(struct gpu *gpu, const struct device *device, const struct task *submitter,
		       struct command *command)
{
	const struct object *context =
		objects_find(&device->objects, OBJECT_CONTEXT, command->context);
	const struct task *master = tasks_find(gpu->sched->tasks, device->master.pid);
	/* Most display work is queued by workers, so a task with no name is likely one. */
	bool may_be_worker =
		submitter->name[0] ? task_is_worker(submitter) : is_display_work(command);
	const struct task *server;
	struct task *leader;

	if (submitter->tid && !may_be_worker) {
		command->basis = OWNER_SUBMITTER;
		command->owner = tasks_process(gpu->sched->tasks, submitter);
	} else if (command->creator.id) {
		command->basis = OWNER_RESOURCE;
		command->owner = command->creator;
	} else if (context && context->creator.id) {
		command->basis = OWNER_CONTEXT;
		command->owner = context->creator;
	} else if (master && !master->exited && is_display_work(command)) {
		command->basis = OWNER_MASTER;
		command->owner = tasks_process(gpu->sched->tasks, master);
	}
	/* A compositor may leave all its queueing to workers, and its waits still cost frames. */
	leader = tasks_find(gpu->sched->tasks, command->owner.id);
	if (!leader)
		return;
	leader->gpu_ns = command->queued_ns;
	command->handovers = leader->handovers;
	server = tasks_find(gpu->sched->tasks,
			    submitter->server_tid ? submitter->server_tid : leader->server_tid);
	command->has_server = server;
	command->server_listens_ns =
		fences_is_listening(&gpu->fences, server) ? server->slept_ns : UNKNOWN;
}

/* Text traces of the idle task, and damaged ones, have events with no task. */
static struct task *acting_task(struct gpu *gpu, const struct event *event, struct task *nobody)
{
	struct task *task = event->tid ? tasks_get(gpu->sched->tasks, event->tid) : nobody;

	task->gpu_ns = event->time_ns;
	return task;
}

static void note_context(struct device *device, const struct object *context,
			 struct command *command)
{
	/* The capsets are known only live, and then an older context can be of no other kind. */
	bool may_be_cross_domain =
		!device->capsets || device->capsets & 1U << GPU_CAPSET_CROSS_DOMAIN;

	command->context_serial = context ? context->serial : 0;
	command->context_kind = context ? context->kind : GPU_CAPSET_UNKNOWN;
	if (command->context && command->context_kind < 64)
		device->capsets_used |= UINT64_C(1) << command->context_kind;
	if (command->context_kind)
		may_be_cross_domain = command->context_kind == GPU_CAPSET_CROSS_DOMAIN;
	command->may_park = may_be_cross_domain && command_has_ring_fence(command);
	if (command->type == GPU_CTX_CREATE && command->context < GPU_CONTEXT_IDS_MAX)
		device->prompt_fences[command->context] = 0;
}

bool gpu_queued(struct gpu *gpu, const struct event *event, struct gpu_update *update)
{
	struct command *command = &update->command;
	const struct object *resource, *context;
	struct task nobody = { 0 }, *submitter;
	struct objects *objects;
	struct body body;

	if (!begin_update(gpu, event, update))
		return false;
	follow_sequence(gpu, event, update);
	objects = &update->device->objects;
	submitter = acting_task(gpu, event, &nobody);
	command->type = event->gpu.type;
	command->host_trace = gpu->host_trace;
	command->submitter = task_who(submitter);
	read_probe(gpu, event, submitter, command, &body);

	resource = objects_find(objects, OBJECT_RESOURCE, command->resource);
	if (resource)
		command->creator = resource->creator;
	if (gpu_is_transfer(command->type))
		command->bytes = body_transfer_bytes(&body, command->type,
						     resource ? &resource->shape : NULL);
	find_owner(gpu, update->device, submitter, command);

	/* A destroy belongs to the context that it ends, and a create to the one that it begins. */
	context = objects_find(objects, OBJECT_CONTEXT, command->context);
	update->fault = objects_queued(objects, command, &body);
	if (command->type == GPU_CTX_CREATE)
		context = objects_find(objects, OBJECT_CONTEXT, command->context);
	note_context(update->device, context, command);
	gpu_note_other_work(gpu, event->tid);

	frames_queued(&update->device->frames, command, submitter, &body);
	pairing_queue(&update->queue->pairing, event, command);
	check_replies(gpu, &update->queue->pairing);
	if (tasks_in_focus(gpu->sched->tasks, command->owner))
		queue_count_command(update->queue, gpu->timeline, command, context);
	queue_sample(update->queue, gpu->timeline);
	return true;
}

static void count_answer(struct gpu *gpu, struct gpu_update *update)
{
	const struct timeline *timeline = gpu->timeline;
	struct command *command = &update->command;

	objects_answered(&update->device->objects, command);
	if (command->may_park && command->context < GPU_CONTEXT_IDS_MAX) {
		uint8_t *count = &update->device->prompt_fences[command->context];

		*count = command->latency_ns < PROMPT_NS ? MIN(*count + 1, UINT8_MAX) : 0;
	}
	if (tasks_in_focus(gpu->sched->tasks, command->owner)) {
		queue_count_command(update->queue, timeline, command, NULL);
		gpu_rank(gpu, command);
	}
	update->is_frame = frames_answered(&update->device->frames, command, &update->frame);
}

/*
 * The first replies of a trace may be to commands from before its start. If such a reply comes much
 * later, either its command is missing or there was a hang that the trace does not show.
 */
static void check_unpaired(struct gpu *gpu, const struct pairing *pairing,
			   const struct event *event)
{
	const struct timeline *timeline = gpu->timeline;
	bool early = pairing->has_next && (int32_t)(event->gpu.seqno - pairing->next_seqno) >= 0;

	if (!timeline->has_heartbeat && !(event->gpu.flags & GPU_FLAG_FENCE) && !early &&
	    event->time_ns >= MAX(timeline->start_ns, timeline->loss_end_ns) + UNPAIRED_MAX_NS)
		gpu_note_hole(gpu, NEED_COMMANDS, event->time_ns);
}

bool gpu_replied(struct gpu *gpu, const struct event *event, struct gpu_update *update)
{
	struct task nobody = { 0 };
	struct pending answered;
	struct pairing *pairing;

	if (!begin_update(gpu, event, update))
		return false;
	pairing = &update->queue->pairing;
	blame_note_reply(&update->queue->blame, gpu->sched, acting_task(gpu, event, &nobody));
	if (pairing_reply_skips(pairing, event))
		note_jump(gpu, update);
	update->paired = pairing_reply(pairing, event, &answered);
	check_replies(gpu, pairing);
	/* One event covers both queues, but a filter could leave out the control queue alone. */
	update->device->queues[GPU_CURSOR].pairing.replies_recorded = true;
	if (event->gpu.flags & GPU_FLAG_FENCE) {
		answered.command.was_awaited =
			fences_find_waiter(&gpu->fences, event->gpu.fence_id);
		fences_answered(&gpu->fences, event->gpu.fence_id);
	}
	if (update->paired) {
		answered.command.latency_ns = event->time_ns - answered.command.queued_ns;
		blame_split(&update->queue->blame, gpu->sched, &answered);
		if (gpu->correct)
			gpu->correct(&answered.command);
		update->command = answered.command;
	} else {
		check_unpaired(gpu, pairing, event);
	}
	/* The cursor queue has no reply buffer: the event shows zeros, and they mean success. */
	update->command.reply = event->gpu.queue == GPU_CURSOR && !event->gpu.type ?
					GPU_OK_NODATA :
					event->gpu.type;
	queue_count_reply(update->queue, gpu->timeline, update->command.reply, update->paired);
	queue_sample(update->queue, gpu->timeline);
	if (update->paired)
		count_answer(gpu, update);
	return true;
}
