/*
 * The virtio_gpu events name no queue, and the virtqueue events do not say what kind of device
 * they belong to. QEMU works through a GPU queue in order, straight after it pops from it, so a
 * virtio_gpu event belongs to the oldest waiting element of the queue that was active last. Once
 * such an element gets a reply of the right size, its queue is known to be a GPU's.
 */
#include "collector/host/log.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/file/text/lines.h"
#include "collector/host/line.h"
#include "shared/hash.h"
#include "shared/virtio_gpu.h"

#define VIRTQUEUES_MAX 1024
#define ELEMENTS_MAX 16384
/* sizeof(struct virtio_gpu_ctrl_hdr), which is all that most replies hold. */
#define PLAIN_REPLY_SIZE 24
#define HOW_TO_LOG                                                                             \
	"give the file that QEMU writes with -msg timestamp=on -D FILE -trace 'virtio_gpu_*' " \
	"-trace 'virtqueue_*' -trace 'virtio*_notify', or, on Fedora and RHEL, the output of " \
	"qemu-trace-stap for those events"

/* What QEMU has popped and not yet answered. */
struct element {
	uint64_t address;
	struct virtqueue *queue;
	struct host_command command;
	struct element *prev, *next;
	UT_hash_handle hh;
};

struct virtqueue {
	uint64_t address, vdev, process;
	struct element *elements; /* oldest first */
	struct element *unfinished; /* the first of them whose work has not ended */
	uint64_t pops, idle_since_ns;
	bool is_gpu, suspended;
	uint8_t number; /* with is_gpu */
	struct host_command answered; /* the last, for the interrupt that may follow it */
	struct virtqueue *prev, *next;
	UT_hash_handle hh;
};

struct host_log {
	struct virtqueue *queues, *by_activity; /* the latest first */
	struct element *elements;
	unsigned int gpu_queues;
	uint64_t timed[LINE_KINDS], untimed;
	void (*take)(void *context, const struct host_command *command);
	void *context;
	struct text_lines lines;
};

static void close_element(struct host_log *log, struct element *element)
{
	struct virtqueue *queue = element->queue;

	element->command.vdev = queue->vdev;
	element->command.queue = queue->number;
	if (queue->is_gpu)
		log->take(log->context, &element->command);
	queue->answered = element->command;
	if (queue->unfinished == element)
		queue->unfinished = element->next;
	DL_DELETE(queue->elements, element);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in that table */
	HASH_DELETE(hh, log->elements, element);
	free(element);
}

static void close_queue(struct host_log *log, struct virtqueue *queue)
{
	struct element *element, *next;

	DL_FOREACH_SAFE(queue->elements, element, next)
		close_element(log, element);
	DL_DELETE(log->by_activity, queue);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in that table */
	HASH_DELETE(hh, log->queues, queue);
	free(queue);
}

static struct virtqueue *touch_queue(struct host_log *log, uint64_t address)
{
	struct virtqueue *queue;

	HASH_FIND(hh, log->queues, &address, sizeof(address), queue);
	if (queue) {
		DL_DELETE(log->by_activity, queue);
	} else {
		if (HASH_COUNT(log->queues) == VIRTQUEUES_MAX)
			close_queue(log, log->by_activity->prev);
		queue = memory_zeroed(1, sizeof(*queue));
		queue->address = address;
		HASH_ADD(hh, log->queues, address, sizeof(address), queue);
	}
	DL_PREPEND(log->by_activity, queue);
	return queue;
}

static struct element *find_element(const struct host_log *log, uint64_t address)
{
	struct element *element;

	HASH_FIND(hh, log->elements, &address, sizeof(address), element);
	return element;
}

static void pop(struct host_log *log, const struct host_line *line)
{
	struct virtqueue *queue = touch_queue(log, line->vq);
	struct element *element = find_element(log, line->elem);

	/* A reset of the device frees its elements without a reply. */
	if (element || HASH_COUNT(log->elements) == ELEMENTS_MAX)
		close_element(log, element ? element : log->elements);
	element = memory_zeroed(1, sizeof(*element));
	queue->process = line->process;
	element->address = line->elem;
	element->queue = queue;
	element->command.time_ns[HOST_POPPED] = line->time_ns;
	element->command.index = queue->pops++;
	element->command.is_cursor = !line->in_num;
	HASH_ADD(hh, log->elements, address, sizeof(element->address), element);
	DL_APPEND(queue->elements, element);
	if (!queue->unfinished)
		queue->unfinished = element;
}

/* Some commands have no event of their own. They began when the one before them ended. */
static void end_work(struct virtqueue *queue, uint64_t now_ns)
{
	uint64_t *time_ns = queue->unfinished->command.time_ns;

	if (!time_ns[HOST_STARTED])
		time_ns[HOST_STARTED] = MAX(time_ns[HOST_POPPED], queue->idle_since_ns);
	time_ns[HOST_ENDED] = queue->idle_since_ns = now_ns;
	queue->unfinished = queue->unfinished->next;
	queue->suspended = false;
}

/* Another thread may have logged a disk's pop meanwhile, so a known GPU queue comes first. */
static struct virtqueue *working_queue(const struct host_log *log, const struct host_line *line)
{
	bool is_cursor = line->type >= GPU_UPDATE_CURSOR;
	struct virtqueue *queue, *latest = NULL;

	DL_FOREACH(log->by_activity, queue) {
		if (!queue->unfinished || queue->unfinished->command.is_cursor != is_cursor ||
		    queue->process != line->process)
			continue;
		if (queue->is_gpu)
			return queue;
		if (!latest)
			latest = queue;
	}
	return latest;
}

static void note_work(struct host_log *log, const struct host_line *line)
{
	struct virtqueue *queue = working_queue(log, line);
	struct host_command *command;

	if (!queue)
		return;
	if (line->kind == LINE_COMMAND && queue->unfinished->command.type && !queue->suspended)
		end_work(queue, line->time_ns);
	if (!queue->unfinished)
		return;
	command = &queue->unfinished->command;
	queue->suspended = line->kind == LINE_SUSPENDED;
	if (line->kind == LINE_FENCE) {
		command->type = (uint32_t)line->type;
		command->fence_id = line->fence;
		end_work(queue, line->time_ns);
	} else if (line->kind == LINE_COMMAND && !command->type) {
		command->type = (uint32_t)line->type;
		command->context = (uint32_t)line->ctx;
		command->resource = (uint32_t)line->res;
		command->time_ns[HOST_STARTED] = line->time_ns;
	}
}

static void recognise_gpu(struct host_log *log, struct virtqueue *queue)
{
	struct element *element;

	if (log->gpu_queues++ >= HOST_QUEUES_MAX)
		return;
	queue->is_gpu = true;
	queue->number = (uint8_t)(log->gpu_queues - 1);
	queue->pops = 0;
	DL_FOREACH(queue->elements, element)
		element->command.index = queue->pops++;
}

/* QEMU answered a later element first, so it dropped this one, whose events were a later one's. */
static void drop_unfinished(struct host_log *log, struct virtqueue *queue)
{
	struct element *dropped = queue->unfinished;

	queue->unfinished = dropped->next;
	dropped->command.type = dropped->command.context = dropped->command.resource = 0;
	dropped->command.time_ns[HOST_STARTED] = 0;
	close_element(log, dropped);
}

static void fill(struct host_log *log, const struct host_line *line)
{
	struct virtqueue *queue = touch_queue(log, line->vq);
	struct element *element = find_element(log, line->elem);
	struct host_command *command;

	if (!element || element->queue != queue)
		return;
	command = &element->command;
	if (!command->time_ns[HOST_ENDED]) {
		while (queue->unfinished != element)
			drop_unfinished(log, queue);
		end_work(queue, line->time_ns);
	}
	if (!queue->is_gpu && (command->type || queue->elements->command.type) &&
	    line->len == (command->is_cursor ? 0 : PLAIN_REPLY_SIZE))
		recognise_gpu(log, queue);
	command->time_ns[HOST_ANSWERED] = line->time_ns;
	close_element(log, element);
}

static void notify(struct host_log *log, const struct host_line *line)
{
	struct virtqueue *queue = touch_queue(log, line->vq);

	queue->vdev = queue->answered.vdev = line->vdev;
	if (line->kind == LINE_NOTIFY && queue->is_gpu) {
		queue->answered.notified = true;
		log->take(log->context, &queue->answered);
	}
}

static void take_line(struct host_log *log, const struct host_line *line)
{
	if (!line->time_ns) {
		log->untimed++;
		return;
	}
	log->timed[line->kind]++;
	if (line->kind == LINE_POP)
		pop(log, line);
	else if (line->kind == LINE_FILL)
		fill(log, line);
	else if (line->kind == LINE_KICK || line->kind == LINE_NOTIFY)
		notify(log, line);
	else
		note_work(log, line);
}

static int judge(const struct host_log *log, struct problem *problem)
{
	const char *missing = !log->timed[LINE_COMMAND] ? "virtio_gpu_cmd_*" :
			      !log->timed[LINE_POP]	? "virtqueue_pop" :
			      !log->timed[LINE_FILL]	? "virtqueue_fill" :
							  NULL;

	if (log->gpu_queues > HOST_QUEUES_MAX)
		return problem_set(problem, -E2BIG,
				   "the log has more than %d virtio-gpu queues; cut it down to the "
				   "run of QEMU that was recorded",
				   HOST_QUEUES_MAX);
	if (log->gpu_queues)
		return 0;
	if (log->untimed)
		return problem_set(problem, -ENOMSG,
				   "the log's lines have no timestamps; start QEMU with "
				   "-msg timestamp=on, and record both sides again");
	return problem_set(problem, -ENOMSG,
			   "the log has no %s%s; " HOW_TO_LOG
			   " (vhost-user-gpu works outside QEMU, and logs nothing)",
			   missing ? missing : "answered virtio-gpu command",
			   missing ? " events" : "");
}

int host_log_read(struct input *input, void (*take)(void *context, const struct host_command *),
		  void *context, struct problem *problem)
{
	struct host_log *log = memory_zeroed(1, sizeof(*log));
	struct host_line line;
	struct slice text;
	int status;

	log->take = take;
	log->context = context;
	if (!text_lines_init(&log->lines, input)) {
		free(log);
		return problem_set(
			problem, -ENOMSG,
			"this is a binary file, not the text of QEMU's log; " HOW_TO_LOG);
	}
	/* QEMU may still be writing the last line. */
	while ((status = text_lines_next(&log->lines, &text)) > 0 || status == -E2BIG)
		if (status > 0 && !log->lines.unterminated && host_line_parse(text, &line))
			take_line(log, &line);
	while (log->by_activity)
		close_queue(log, log->by_activity);
	if (status)
		*problem = input->problem;
	else
		status = judge(log, problem);
	free(log);
	return status;
}
