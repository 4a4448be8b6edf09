#include "analyzer/host/trace.h"

#include <errno.h>
#include <stdlib.h>

#include "shared/memory.h"

_Static_assert(sizeof(struct guest_command) <= DISK_ARRAY_ITEM_MAX, "the larger item must fit");

struct host_trace *host_trace_new(const char *path)
{
	struct host_trace *trace = memory_zeroed(1, sizeof(*trace));

	trace->path = path;
	for (size_t i = 0; i < HOST_QUEUES_MAX; i++)
		trace->logged[i].commands.item_size = sizeof(struct host_command);
	for (size_t i = 0; i < HOST_DEVICES_MAX; i++)
		for (int queue = 0; queue < GPU_QUEUES; queue++)
			trace->devices[i].queues[queue].item_size = sizeof(struct guest_command);
	return trace;
}

void host_trace_free(struct host_trace *trace)
{
	if (!trace)
		return;
	for (size_t i = 0; i < HOST_QUEUES_MAX; i++)
		disk_array_exit(&trace->logged[i].commands);
	for (size_t i = 0; i < trace->device_count; i++)
		for (int queue = 0; queue < GPU_QUEUES; queue++)
			disk_array_exit(&trace->devices[i].queues[queue]);
	free(trace);
}

void host_trace_add_logged(void *context, const struct host_command *command)
{
	struct logged_queue *queue = &((struct host_trace *)context)->logged[command->queue];

	*(struct host_command *)disk_array_write(&queue->commands, command->index) = *command;
	queue->vdev = command->vdev;
	queue->is_cursor = command->is_cursor;
}

static const struct guest_command *guest_at(struct disk_array *queue, uint64_t index)
{
	return disk_array_read(queue, index);
}

uint64_t host_trace_seek(struct disk_array *queue, uint64_t time_ns)
{
	uint64_t low = 0, high = queue->count;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (guest_at(queue, middle)->queued_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* UNKNOWN if it is not there. */
static uint64_t index_of(struct disk_array *queue, const struct command *command)
{
	for (uint64_t i = host_trace_seek(queue, command->queued_ns); i < queue->count; i++) {
		const struct guest_command *known = guest_at(queue, i);

		if (known->queued_ns != command->queued_ns)
			break;
		if (known->seqno == command->seqno && known->type == command->type)
			return i;
	}
	return UNKNOWN;
}

/* NULL if there are too many devices. */
static struct disk_array *queue_of(struct host_trace *trace, const struct command *command)
{
	unsigned int i = 0;

	while (i < trace->device_count && trace->devices[i].number != command->device)
		i++;
	if (i == HOST_DEVICES_MAX)
		return NULL;
	trace->devices[i].number = command->device;
	trace->device_count = MAX(trace->device_count, i + 1);
	return &trace->devices[i].queues[command->queue];
}

void host_trace_add_recorded(struct host_trace *trace, const struct command *command)
{
	struct disk_array *queue = queue_of(trace, command);
	bool answered = command_is_answered(command);
	uint64_t index = !queue ? UNKNOWN : answered ? index_of(queue, command) : queue->count;
	struct guest_command *known;

	if (index == UNKNOWN)
		return;
	known = disk_array_write(queue, index);
	*known = (struct guest_command){
		.queued_ns = command->queued_ns,
		.replied_ns = answered ? command->queued_ns + command->latency_ns : 0,
		.seqno = command->seqno,
		.fence_id = command_is_fenced(command) ? command->fence_id : 0,
		.type = command->type,
		.context = command->context,
		.resource = command->resource,
		.owner = command->owner,
	};
	trace->prompt_replies += command->queue == GPU_CONTROL && match_is_prompt(known);
}

bool host_trace_find(const struct command *command, struct guest_command *found)
{
	struct disk_array *queue =
		command->host_trace ? queue_of(command->host_trace, command) : NULL;
	uint64_t index = queue ? index_of(queue, command) : UNKNOWN;

	if (index == UNKNOWN)
		return false;
	*found = *guest_at(queue, index);
	return found->matched;
}

/* A cursor may move too seldom to align the clocks, so this takes the control queue's offset. */
static void match_cursor(struct host_trace *trace, struct traced_device *device, uint64_t vdev)
{
	struct disk_array *control = &device->queues[GPU_CONTROL];
	struct disk_array *cursor = &device->queues[GPU_CURSOR];
	uint64_t first_ns = guest_at(cursor, 0)->queued_ns;
	struct alignment unused = { 0 };
	struct anchor seed = { 0 };
	bool has_replies = false;

	/* Before Linux 6.3 its replies are not traced. */
	for (uint64_t i = 0; i < cursor->count && !has_replies; i++)
		has_replies = guest_at(cursor, i)->replied_ns;
	for (uint64_t i = 0; i < control->count && seed.offset.at_ns < first_ns; i++)
		if (guest_at(control, i)->matched)
			seed.offset = guest_at(control, i)->offset;
	for (size_t i = 0; i < HOST_QUEUES_MAX && has_replies && vdev; i++)
		if (trace->logged[i].is_cursor && trace->logged[i].vdev == vdev)
			match_follow(cursor, &trace->logged[i].commands, seed, &unused);
}

/* Returns whether its commands fit several places equally well. */
static bool match_device(struct host_trace *trace, struct traced_device *device)
{
	struct disk_array *control = &device->queues[GPU_CONTROL];
	struct logged_queue *chosen = NULL;
	struct anchor best = { 0 };

	for (struct logged_queue *queue = trace->logged; queue < trace->logged + HOST_QUEUES_MAX;
	     queue++) {
		struct anchor anchor = queue->is_cursor || queue->taken ?
					       (struct anchor){ 0 } :
					       match_find(control, &queue->commands);

		if (anchor.length > best.length) {
			best = anchor;
			chosen = queue;
		}
	}
	if (chosen && !best.ambiguous &&
	    match_follow(control, &chosen->commands, best, &trace->alignment)) {
		chosen->taken = true;
		match_cursor(trace, device, chosen->vdev);
	}
	return best.ambiguous;
}

static int check_files(struct host_trace *trace, struct problem *problem)
{
	int error = 0;

	for (size_t i = 0; i < HOST_QUEUES_MAX && !error; i++)
		error = disk_array_check(&trace->logged[i].commands, problem);
	for (size_t i = 0; i < trace->device_count; i++)
		for (int queue = 0; queue < GPU_QUEUES && !error; queue++)
			error = disk_array_check(&trace->devices[i].queues[queue], problem);
	return error;
}

int host_trace_match(struct host_trace *trace, struct problem *problem)
{
	bool ambiguous = false;
	int error;

	for (unsigned int i = 0; i < trace->device_count; i++) {
		trace->commands += trace->devices[i].queues[GPU_CONTROL].count;
		ambiguous |= match_device(trace, &trace->devices[i]);
	}
	error = check_files(trace, problem);
	if (error || trace->alignment.matched)
		return error;
	if (ambiguous)
		return problem_set(problem, -ENOMSG,
				   "the recording fits several places in the log equally well; "
				   "record for longer, or include the start of the program");
	if (trace->prompt_replies < MATCH_COMMANDS_MIN)
		return problem_set(
			problem, -ENOMSG,
			"the recording has too few promptly answered commands to find it "
			"in the log; start recording while the screen still changes, "
			"with both virtio_gpu events on");
	return problem_set(problem, -ENOMSG,
			   "the log is from another run, or from another part of this one: its "
			   "commands and their times do not fit the recording's; trace QEMU while "
			   "the guest is being recorded, and give the two files of that run");
}
