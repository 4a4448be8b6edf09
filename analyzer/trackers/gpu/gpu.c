#include "analyzer/trackers/gpu/gpu.h"

#include <stdlib.h>

/* A host that serves the cursor queue does so long before a command queued this much later. */
#define CURSOR_LAG_NS (100 * NS_PER_MS)

void gpu_init(struct gpu *gpu, struct sched *sched, struct timeline *timeline, size_t top)
{
	*gpu = (struct gpu){ .sched = sched,
			     .timeline = timeline,
			     .anomalies = sched->tasks->anomalies };
	gpu->probes.anomalies = gpu->anomalies;
	gpu->slowest.limit = gpu->transfers.limit = top;
	gpu->largest_transfers = (struct ranking){ .limit = top, .by_bytes = true };
}

void gpu_exit(struct gpu *gpu)
{
	for (unsigned int i = 0; i < gpu->device_count; i++) {
		struct device *device = gpu->devices[i];

		for (int queue = 0; queue < GPU_QUEUES; queue++)
			queue_clear(&device->queues[queue]);
		objects_forget(&device->objects, 0);
		free(device);
	}
	ranking_clear(&gpu->slowest);
	ranking_clear(&gpu->transfers);
	ranking_clear(&gpu->largest_transfers);
}

static void invalidate_device(struct device *device, uint64_t until_ns)
{
	for (int queue = 0; queue < GPU_QUEUES; queue++)
		pairing_invalidate(&device->queues[queue].pairing, until_ns);
	objects_forget(&device->objects, until_ns);
	frames_invalidate(&device->frames);
}

unsigned int gpu_device_index(const struct gpu *gpu, int32_t number)
{
	for (unsigned int i = 0; i < gpu->device_count; i++)
		if (gpu->devices[i]->number == number)
			return i;
	return GPU_DEVICES_MAX;
}

struct device *gpu_device_get(struct gpu *gpu, int32_t number)
{
	unsigned int index = gpu_device_index(gpu, number);
	struct device *device;

	if (index < GPU_DEVICES_MAX)
		return gpu->devices[index];
	if (gpu->device_count == GPU_DEVICES_MAX || number < 0)
		return NULL;
	device = memory_zeroed(1, sizeof(*device));
	device->number = number;
	device->index = gpu->device_count;
	device->objects.anomalies = gpu->anomalies;
	for (int queue = 0; queue < GPU_QUEUES; queue++)
		device->queues[queue].pairing =
			(struct pairing){ .replies_recorded = gpu->timeline->has_heartbeat,
					  .abandoned = gpu->abandoned,
					  .context = gpu->context,
					  .anomalies = gpu->anomalies };
	if (gpu->timeline->loss_end_ns)
		invalidate_device(device, gpu->timeline->loss_end_ns);
	if (gpu->timeline->has_heartbeat)
		gpu->timeline->recorded |= NEED_GPU;
	gpu->devices[gpu->device_count++] = device;
	return device;
}

void gpu_note_hole(struct gpu *gpu, unsigned int needs, uint64_t since_ns)
{
	if (timeline_whole_since(gpu->timeline, since_ns))
		timeline_note_missing(gpu->timeline, needs, since_ns, gpu->timeline->now_ns);
}

void gpu_note_other_work(struct gpu *gpu, int32_t tid)
{
	for (unsigned int i = 0; i < gpu->device_count * GPU_QUEUES; i++)
		blame_note_other_work(&gpu->devices[i / GPU_QUEUES]->queues[i % GPU_QUEUES].blame,
				      tid);
}

static void note_device(struct gpu *gpu, const struct event_device *fact)
{
	struct device *device = gpu_device_get(gpu, fact->device);

	if (!device || fact->change == DEVICE_FOUND)
		return;
	invalidate_device(device, MIN(fact->until_ns, TIME_MAX_NS));
	probes_drop_all(&gpu->probes);
	device->restart_known = true;
	device->master.pid = 0;
	gpu->stuck[device->index].seen_ns = 0;
}

static void note_master(struct gpu *gpu, const struct event_master *fact)
{
	struct device *device = gpu_device_get(gpu, fact->device);
	struct event leader = { .kind = EVENT_THREAD,
				.derived = true,
				.task = { .tid = fact->pid, .pid = fact->pid } };

	if (!device)
		return;
	device->master = *fact;
	/* The DRM master may appear in no event, if kernel workers queue all its commands. */
	memcpy(leader.task.name, fact->name, TASK_NAME_SIZE);
	if (!tasks_find(gpu->sched->tasks, fact->pid))
		tasks_note(gpu->sched->tasks, &leader);
}

static void note_features(struct gpu *gpu, const struct event_features *fact)
{
	struct device *device = gpu_device_get(gpu, fact->device);

	if (!device)
		return;
	device->has_features = true;
	device->features = fact->bits;
	device->capsets = fact->capsets;
}

static void invalidate_all(struct gpu *gpu)
{
	gpu->fences.count = 0;
	probes_drop_all(&gpu->probes);
	for (unsigned int i = 0; i < gpu->device_count; i++)
		invalidate_device(gpu->devices[i], gpu->timeline->loss_end_ns);
}

void gpu_note(struct gpu *gpu, const struct event *event)
{
	struct device *device;

	switch (event->kind) {
	case EVENT_GPU_BODY:
		gpu->probed = true;
		gpu->timeline->recorded |= NEED_BODIES;
		probes_add(&gpu->probes, event);
		gpu_note_other_work(gpu, event->tid);
		break;
	case EVENT_FENCE_WAIT:
		gpu_note_other_work(gpu, event->tid);
		fences_note(&gpu->fences, gpu->sched->tasks, event);
		break;
	case EVENT_FENCE_WAIT_END:
		gpu->timeline->recorded |= NEED_FENCE_WAITS;
		/* fall through */
	case EVENT_FENCE_SIGNAL:
		fences_note(&gpu->fences, gpu->sched->tasks, event);
		break;
	case EVENT_FEATURES:
		note_features(gpu, &event->features);
		break;
	case EVENT_DISPLAY:
		device = gpu_device_get(gpu, event->display.device);
		if (device)
			frames_note(&device->frames, event);
		break;
	case EVENT_VBLANK:
		/* The event does not name its device. */
		if (gpu->device_count == 1)
			frames_note(&gpu->devices[0]->frames, event);
		break;
	case EVENT_LOSS:
	case EVENT_GAP:
		invalidate_all(gpu);
		break;
	case EVENT_HEARTBEAT:
		if (event->heartbeat.lost && !timeline_whole_since(gpu->timeline, event->time_ns))
			invalidate_all(gpu);
		break;
	case EVENT_DEVICE:
		note_device(gpu, &event->device);
		break;
	case EVENT_MASTER:
		note_master(gpu, &event->master);
		break;
	case EVENT_STUCK:
		device = gpu_device_get(gpu, event->stuck.device);
		gpu->stuck[device ? device->index : GPU_DEVICES_MAX] =
			(struct stuck_task){ event->time_ns, event->stuck };
		break;
	case EVENT_PROBE:
		gpu->probed = event->probe.installed;
		gpu->timeline->recorded |= gpu->probed ? NEED_BODIES : 0;
		memcpy(gpu->unprobed_reason, event->probe.reason, FACT_TEXT_SIZE);
		break;
	default:
		break;
	}
}

void gpu_rank(struct gpu *gpu, const struct command *command)
{
	if (!command_is_parked(command))
		ranking_offer(&gpu->slowest, command, gpu->timeline->slot);
	if (gpu_is_transfer(command->type))
		ranking_offer(&gpu->transfers, command, gpu->timeline->slot);
	if (gpu_is_transfer(command->type) && command->bytes != UNKNOWN)
		ranking_offer(&gpu->largest_transfers, command, gpu->timeline->slot);
}

void gpu_tick(struct gpu *gpu)
{
	const struct timeline *timeline = gpu->timeline;

	for (unsigned int i = 0; i < gpu->device_count * GPU_QUEUES; i++) {
		struct queue *queue = &gpu->devices[i / GPU_QUEUES]->queues[i % GPU_QUEUES];

		blame_tick(&queue->blame, gpu->sched, &queue->pairing);
		if (!queue->pairing.in_flight)
			continue;
		queue_sample(queue, timeline);
		history_add(&queue->history, timeline_counted_ns(timeline),
			    &(struct history_sample){ .value_ns = UNKNOWN,
						      .depth = queue->pairing.in_flight });
	}
}

void gpu_list_open(const struct gpu *gpu)
{
	const struct pending *pending;

	for (unsigned int i = 0; i < gpu->device_count * GPU_QUEUES; i++) {
		const struct queue *queue = &gpu->devices[i / GPU_QUEUES]->queues[i % GPU_QUEUES];

		for (int list = PENDING_LISTS - 1; list >= 0; list--)
			DL_FOREACH(queue->pairing.lists[list], pending)
				gpu->abandoned(gpu->context, &pending->command);
	}
}

void gpu_suspect_replies(struct gpu *gpu)
{
	for (unsigned int i = 0; i < gpu->device_count * GPU_QUEUES; i++) {
		struct pairing *pairing =
			&gpu->devices[i / GPU_QUEUES]->queues[i % GPU_QUEUES].pairing;

		if (!pairing->in_flight)
			continue;
		pairing->replies_until_trusted = MAX(pairing->replies_until_trusted, 1);
		/* With seqnos, the next event tells. Without, a missing reply shifts all pairs. */
		if (pairing->mode == PAIRING_INFERRED) {
			gpu_note_hole(gpu, NEED_REPLIES, pairing->last_event_ns);
			pairing_invalidate(pairing, gpu->timeline->now_ns);
		}
	}
}

bool gpu_ignores_cursor(const struct device *device)
{
	const struct pairing *cursor = &device->queues[GPU_CURSOR].pairing;
	const struct command *oldest = pairing_oldest(cursor, true);

	return oldest && !cursor->last_reply_ns &&
	       device->queues[GPU_CONTROL].pairing.newest_answered_ns >
		       oldest->queued_ns + CURSOR_LAG_NS;
}

bool gpu_awaits_reply(const struct gpu *gpu)
{
	for (unsigned int i = 0; i < gpu->device_count * GPU_QUEUES; i++) {
		const struct device *device = gpu->devices[i / GPU_QUEUES];
		const struct pairing *pairing = &device->queues[i % GPU_QUEUES].pairing;

		if (pairing_oldest(pairing, true) && pairing_replies_trusted(pairing) &&
		    (i % GPU_QUEUES == GPU_CONTROL || !gpu_ignores_cursor(device)))
			return true;
	}
	return false;
}

const struct device *gpu_next_device(const struct gpu *gpu, const struct device *after)
{
	const struct device *next = NULL;

	for (unsigned int i = 0; i < gpu->device_count; i++) {
		const struct device *device = gpu->devices[i];

		if ((!after || device->number > after->number) &&
		    (!next || device->number < next->number))
			next = device;
	}
	return next;
}
