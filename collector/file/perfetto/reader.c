/* A Perfetto trace as a stream of events: the names of its processes, and then its CPUs merged. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/file/perfetto/bundle.h"
#include "collector/file/perfetto/packets.h"
#include "collector/file/reader.h"
#include "shared/memory.h"

/* Perfetto reads the kernel's buffers for the last time, and then at once their statistics. */
#define LAST_READ_TO_STATISTICS_MAX_NS (500 * NS_PER_MS)

struct cpu_stream {
	uint16_t cpu;
	uint8_t *message;
	struct bundle bundle;
	struct event next;
	bool has_next, has_loss; /* the loss comes first */
	uint64_t due_ns; /* its key in the heap */
};

struct perfetto_file {
	struct trace_file_info *info;
	struct perfetto_index index;
	struct task_state_bits states;
	uint8_t *tree_message;
	struct wire tree;
	struct cpu_stream *streams, **heap;
	size_t heap_count;
	uint64_t now_ns;
	bool ended, has_switches;
};

static void note_damage(struct perfetto_file *file, struct cpu_stream *stream)
{
	stream->has_loss = true;
	if (!file->index.damage)
		file->index.damage = problem_set(
			&file->index.why_damaged, -EBADMSG,
			"the Perfetto trace is damaged in CPU %u's events, after the time %" PRIu64
			".%06" PRIu64 "; only the intact part was read, so copy or record it again",
			stream->cpu, file->now_ns / NS_PER_S, file->now_ns % NS_PER_S / NS_PER_US);
}

static bool load_bundle(struct perfetto_file *file, struct cpu_stream *stream)
{
	struct store_list *list = &file->index.cpus[stream->cpu].bundles;
	struct store_entry entry;

	free(stream->message);
	stream->message = store_take(&file->index.store, list, &entry);
	if (!stream->message) {
		if (list->first)
			note_damage(file, stream);
		return false;
	}
	bundle_start(&stream->bundle,
		     (struct wire){ stream->message, stream->message + entry.size, false },
		     entry.after_loss);
	stream->has_loss |= stream->bundle.after_loss;
	file->info->bytes_read += sizeof(entry) + entry.size;
	return true;
}

static void advance(struct perfetto_file *file, struct cpu_stream *stream)
{
	while (!(stream->has_next = bundle_next(&stream->bundle, &stream->next))) {
		if (stream->bundle.malformed)
			note_damage(file, stream);
		if (!load_bundle(file, stream)) {
			stream->has_loss |= file->index.ends_early;
			break;
		}
	}
	if (stream->has_next &&
	    excess(file->now_ns, stream->next.time_ns) > TRACE_BACKWARD_MAX_NS) {
		note_damage(file, stream);
		stream->has_next = false;
	}
}

static bool is_before(const struct cpu_stream *a, const struct cpu_stream *b)
{
	return a->due_ns != b->due_ns ? a->due_ns < b->due_ns : a->cpu < b->cpu;
}

static void sift_down(struct perfetto_file *file, size_t at)
{
	struct cpu_stream **heap = file->heap, *stream = heap[at];

	for (size_t child; (child = 2 * at + 1) < file->heap_count; at = child) {
		child += child + 1 < file->heap_count && is_before(heap[child + 1], heap[child]);
		if (!is_before(heap[child], stream))
			break;
		heap[at] = heap[child];
	}
	heap[at] = stream;
}

static void start_streams(struct perfetto_file *file)
{
	uint64_t first_ns = TIME_MAX_NS;

	file->streams = memory_zeroed(file->index.cpu_count, sizeof(*file->streams));
	file->heap = memory_zeroed(file->index.cpu_count, sizeof(struct cpu_stream *));
	for (unsigned int cpu = 0; cpu < file->index.cpu_count; cpu++) {
		struct cpu_stream *stream = &file->streams[cpu];

		stream->cpu = (uint16_t)cpu;
		stream->bundle.states = &file->states;
		advance(file, stream);
		stream->due_ns = stream->has_loss ? 0 : stream->next.time_ns;
		if (stream->has_next)
			first_ns = MIN(first_ns, stream->next.time_ns);
		if (stream->has_next || stream->has_loss)
			file->heap[file->heap_count++] = stream;
	}
	file->now_ns = first_ns;
	for (size_t at = file->heap_count; at--;)
		sift_down(file, at);
}

/* The bundles only mark a loss. The kernel's count for the CPU goes with the first of them. */
static void take_loss(struct perfetto_file *file, struct cpu_stream *stream, struct event *event)
{
	struct perfetto_cpu *cpu = &file->index.cpus[stream->cpu];

	*event = (struct event){ .kind = EVENT_LOSS, .derived = true };
	event->span.until_ns =
		stream->has_next ? MAX(stream->next.time_ns, file->now_ns) : TIME_MAX_NS;
	event->span.lost = excess(cpu->lost_at_end, cpu->lost_at_start);
	file->info->counters.lost_events += event->span.lost;
	cpu->lost_at_end = 0;
	stream->has_loss = false;
}

static void take_earliest(struct perfetto_file *file, struct event *event)
{
	struct cpu_stream *stream = file->heap[0];

	if (stream->has_loss) {
		take_loss(file, stream, event);
	} else {
		*event = stream->next;
		file->has_switches |= stream->bundle.knows_running;
		file->info->counters.late_events += event->time_ns < file->now_ns;
		file->now_ns = MAX(file->now_ns, event->time_ns);
		advance(file, stream);
	}
	event->time_ns = file->now_ns;
	event->cpu = stream->cpu;
	stream->due_ns = stream->has_loss ? 0 : stream->next.time_ns;
	if (!stream->has_next && !stream->has_loss)
		file->heap[0] = file->heap[--file->heap_count];
	sift_down(file, 0);
}

/* A process has a command line and no name, so the name is guessed until an event gives one. */
static void decode_task(struct wire_field entry, struct event_task *task)
{
	bool is_thread = entry.number == TREE_THREAD;
	struct wire name = wire_find(entry.bytes, is_thread ? THREAD_NAME : PROCESS_CMDLINE).bytes;

	task->tid = (int32_t)wire_find(entry.bytes, is_thread ? THREAD_TID : PROCESS_PID).value;
	task->pid = is_thread ? (int32_t)wire_find(entry.bytes, THREAD_TGID).value : task->tid;
	if (!is_thread && wire_size(name) && *name.at == '/')
		name.at = (const uint8_t *)memrchr(name.at, '/', wire_size(name)) + 1;
	memcpy(task->name, name.at,
	       strnlen((const char *)name.at, MIN(wire_size(name), TASK_NAME_SIZE - 1)));
}

/* Perfetto lists a task some time after its first events, so all are given before any event. */
static bool take_task(struct perfetto_file *file, struct event *event)
{
	struct store_entry entry;
	struct wire_field field;

	while (wire_size(file->tree) || file->index.process_trees.first) {
		if (!wire_next(&file->tree, &field)) {
			free(file->tree_message);
			file->tree_message =
				store_take(&file->index.store, &file->index.process_trees, &entry);
			if (!file->tree_message)
				return false;
			file->tree = (struct wire){ file->tree_message,
						    file->tree_message + entry.size, false };
		} else if (field.number == TREE_PROCESS || field.number == TREE_THREAD) {
			memset(event, 0, sizeof(*event));
			event->time_ns = file->now_ns;
			event->kind = EVENT_THREAD;
			event->derived = true;
			decode_task(field, &event->task);
			return true;
		}
	}
	return false;
}

static int perfetto_open(void **state, struct input *input, struct trace_file_info *info,
			 struct problem *problem)
{
	struct perfetto_file *file = *state = memory_zeroed(1, sizeof(*file));
	int error = perfetto_read_packets(&file->index, input, problem);

	if (error)
		return error;
	file->info = info;
	info->bytes = file->index.store.size;
	snprintf(info->kernel, sizeof(info->kernel), "%s", file->index.kernel);
	/* These are the bits since Linux 4.14, which is older than virtio-gpu's events. */
	task_state_learn(&file->states, "");
	start_streams(file);
	return 0;
}

static void warn_of_unmarked_losses(struct perfetto_file *file)
{
	uint64_t lost = 0;

	for (unsigned int cpu = 0; cpu < CPUS_MAX; cpu++)
		lost += excess(file->index.cpus[cpu].lost_at_end,
			       file->index.cpus[cpu].lost_at_start);
	if (lost)
		trace_reader_warn(file->info,
				  "the kernel's statistics count %" PRIu64
				  " lost events that the trace "
				  "does not mark; record with a larger buffer_size_kb",
				  lost);
}

/* With only the GPU's events, a hang is a silence at the end of the trace. */
static bool mark_end_of_tracing(const struct perfetto_file *file, struct event *event)
{
	*event = (struct event){ excess(file->index.statistics_ns, LAST_READ_TO_STATISTICS_MAX_NS),
				 .derived = true };
	return event->time_ns > file->now_ns && !file->has_switches && !file->index.damage;
}

static size_t perfetto_read(void *state, struct event *events, size_t room)
{
	struct perfetto_file *file = state;
	size_t count = 0;

	for (; count < room && file->heap_count && file->now_ns < TIME_MAX_NS; count++)
		if (!take_task(file, &events[count]))
			take_earliest(file, &events[count]);
	if (!count && room && !file->ended) {
		file->ended = true;
		warn_of_unmarked_losses(file);
		return mark_end_of_tracing(file, events);
	}
	return count;
}

static int perfetto_status(const void *state, struct problem *problem)
{
	const struct perfetto_file *file = state;

	*problem = file->index.why_damaged;
	return file->index.damage;
}

static void perfetto_close(void *state)
{
	struct perfetto_file *file = state;

	for (unsigned int cpu = 0; file->streams && cpu < file->index.cpu_count; cpu++) {
		bundle_exit(&file->streams[cpu].bundle);
		free(file->streams[cpu].message);
	}
	if (file->index.store.fd >= 0)
		close(file->index.store.fd);
	free(file->tree_message);
	free(file->streams);
	free(file->heap);
	free(file);
}

const struct trace_reader perfetto_reader = { perfetto_open, perfetto_read, perfetto_status,
					      perfetto_close };
