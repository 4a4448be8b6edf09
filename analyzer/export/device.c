#include "analyzer/export/device.h"

#include <stdlib.h>

#include "analyzer/export/host.h"

struct queue_tracks {
	struct slice_row answered, unanswered;
	struct track free, in_flight, latency, fenced_latency;
};

struct device_tracks {
	struct tracks *tracks;
	const struct timeline *timeline;
	int32_t number;
	struct track group;
	struct queue_tracks queues[GPU_QUEUES];
	struct slice_row frames[GPU_SCANOUTS];
	struct host_tracks host;
};

static void name_queue(struct device_tracks *device, unsigned int index)
{
	struct queue_tracks *queue = &device->queues[index];
	const char *name = gpu_queue_name(index);
	struct track *group = &device->group;
	int32_t number = device->number;

	track_init(&queue->answered.track, group, 0, "GPU %d %s commands", number, name);
	track_init(&queue->unanswered.track, group, 0, "GPU %d %s unanswered", number, name);
	track_init(&queue->free, group, COUNTS_THINGS, "GPU %d %s free descriptors", number, name);
	track_init(&queue->in_flight, group, COUNTS_THINGS, "GPU %d %s in flight", number, name);
	track_init(&queue->latency, group, COUNTS_NS, "GPU %d %s latency", number, name);
	track_init(&queue->fenced_latency, group, COUNTS_NS, "GPU %d %s latency, fenced", number,
		   name);
}

struct device_tracks *device_tracks_new(struct tracks *tracks, const struct timeline *timeline,
					int32_t number)
{
	struct device_tracks *device = memory_zeroed(1, sizeof(*device));

	device->tracks = tracks;
	device->timeline = timeline;
	device->number = number;
	track_init(&device->group, NULL, 0, "GPU %d", number);
	for (unsigned int queue = 0; queue < GPU_QUEUES; queue++)
		name_queue(device, queue);
	track_init(&device->frames[0].track, &device->group, 0, "GPU %d frames", number);
	for (unsigned int i = 1; i < GPU_SCANOUTS; i++)
		track_init(&device->frames[i].track, &device->group, 0, "GPU %d frames, display %u",
			   number, i + 1);
	host_tracks_init(&device->host, number);
	return device;
}

void device_tracks_free(struct device_tracks *device)
{
	if (!device)
		return;
	for (unsigned int queue = 0; queue < GPU_QUEUES; queue++) {
		slice_row_exit(&device->queues[queue].answered);
		slice_row_exit(&device->queues[queue].unanswered);
	}
	for (unsigned int i = 0; i < GPU_SCANOUTS; i++)
		slice_row_exit(&device->frames[i]);
	host_tracks_exit(&device->host);
	free(device);
}

static void add_id(struct tracks *tracks, const char *name, uint32_t id)
{
	tracks_add_count(tracks, name, id ? id : UNKNOWN);
}

/* A frame's slice is the time that the one before it stayed on the screen. */
static void write_frame(struct device_tracks *device, const struct frame *frame)
{
	struct tracks *tracks = device->tracks;

	tracks_add_who(tracks, "process", "pid", &frame->owner);
	tracks_add_count(tracks, "scanout",
			 frame->scanout < 0 ? UNKNOWN : (uint64_t)frame->scanout);
	tracks_slice(tracks, &device->frames[frame->index], frame->late ? "late frame" : "frame",
		     frame->time_ns - known_or_zero(frame->interval_ns), frame->interval_ns);
}

void device_tracks_update(struct device_tracks *device, const struct gpu_update *update)
{
	const struct pairing *pairing = &update->queue->pairing;
	const struct command *command = &update->command;
	struct queue_tracks *queue = &device->queues[command->queue];
	uint64_t now_ns = device->timeline->now_ns;

	if (pairing->mode == PAIRING_EXACT)
		tracks_count(device->tracks, &queue->free, now_ns, pairing->free);
	if (pairing->mode != PAIRING_NONE)
		tracks_count(device->tracks, &queue->in_flight, now_ns, pairing->in_flight);
	if (update->paired)
		tracks_count(device->tracks,
			     command_is_fenced(command) ? &queue->fenced_latency : &queue->latency,
			     now_ns, command->latency_ns);
	if (update->is_frame)
		write_frame(device, &update->frame);
}

static void add_request(struct tracks *tracks, const struct command *command)
{
	tracks_add_who(tracks, "process", "pid", &command->owner);
	tracks_add_who(tracks, "submitter", "submitter_tid", &command->submitter);
	tracks_add_count(tracks, "seqno", command->seqno);
	add_id(tracks, "context", command->context);
	tracks_add_count(tracks, "fence", command_is_fenced(command) ? command->fence_id : UNKNOWN);
	add_id(tracks, "resource", command->resource);
	tracks_add_count(tracks, "bytes", command->bytes);
	tracks_add_count(tracks, "ring_ns", command->split.ring_ns);
}

static void add_answer(struct tracks *tracks, const struct command *command)
{
	tracks_add_text(tracks, "reply", gpu_reply_name(command->reply).s);
	tracks_add_count(tracks, "host_ns", command->split.host_ns);
	tracks_add_count(tracks, "worker_ns", command->split.worker_ns);
	tracks_add_count(tracks, "handling_ns", command->split.handling_ns);
	tracks_add_who(tracks, "cpu_holder", "cpu_holder_tid", &command->cpu_holder);
	if (command->behind.type)
		tracks_add_text(tracks, "behind", gpu_command_name(command->behind.type).s);
}

/* Where its reply may have gone unseen, there is no telling how long it was open. */
static uint64_t unanswered_ns(const struct timeline *timeline, const struct command *command)
{
	if (timeline->now_ns == command->queued_ns ||
	    !timeline_whole_since(timeline, command->queued_ns))
		return UNKNOWN;
	return timeline->now_ns - command->queued_ns;
}

void device_tracks_command(struct device_tracks *device, const struct command *command)
{
	struct queue_tracks *queue = &device->queues[command->queue];
	struct text name = gpu_command_name(command->type);

	host_tracks_command(&device->host, device->tracks, command);
	add_request(device->tracks, command);
	if (command_is_answered(command)) {
		add_answer(device->tracks, command);
		tracks_slice(device->tracks, &queue->answered, name.s, command->queued_ns,
			     command->latency_ns);
	} else {
		tracks_slice(device->tracks, &queue->unanswered, name.s, command->queued_ns,
			     unanswered_ns(device->timeline, command));
	}
}
