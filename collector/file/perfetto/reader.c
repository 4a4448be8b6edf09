/* A Perfetto trace as a stream of events: the names of its processes, and then its runs merged. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/file/perfetto/bundle.h"
#include "collector/file/perfetto/index.h"
#include "collector/file/reader.h"
#include "shared/memory.h"

/* Perfetto reads the kernel's buffers for the last time, and then at once their statistics. */
#define LAST_READ_TO_STATISTICS_MAX_NS (500 * NS_PER_MS)
/* For the runs that overlap in time, which are in memory together. */
#define OPEN_BYTES_MAX (128 * MIB)
/* More events than this do not happen on one CPU at one time. */
#define TIED_MAX 4

struct open_run {
	struct perfetto_run run;
	struct bundle bundle;
	uint64_t due_ns; /* of its next event, or 0 if only its loss is left */
	uint8_t bytes[];
};

struct cpu_state {
	/* Compact events leave out the running task, so it is taken from the switch before. */
	bool knows_running;
	struct event_switch last_switch;
	/* Its latest events, all of one time, and who wrote them. */
	unsigned int tied_count;
	uint32_t tied_sequence[TIED_MAX];
	struct event tied[TIED_MAX];
};

struct perfetto_file {
	struct trace_file_info *info;
	struct perfetto_index index;
	struct perfetto_machine *guest;
	struct cpu_state *cpus;
	uint8_t *tree_bytes;
	struct wire tree;
	uint64_t next_tree, next_run, now_ns;
	unsigned int next_cpu; /* to look at for a loss before its first event */
	struct open_run **heap;
	size_t heap_count, heap_room, open_bytes;
	bool ended, has_switches;
};

static void note_damage(struct perfetto_file *file, unsigned int cpu)
{
	if (!file->index.damage)
		file->index.damage = problem_set(
			&file->index.why_damaged, -EBADMSG,
			"the Perfetto trace is damaged in CPU %u's events, after the time %" PRIu64
			".%06" PRIu64 "; only the intact part was read, so copy or record it again",
			cpu, file->now_ns / NS_PER_S, file->now_ns % NS_PER_S / NS_PER_US);
}

/* If the temporary file cannot be read, the result is malformed. */
static struct wire load(const struct perfetto_file *file, const struct perfetto_run *run,
			uint8_t *to)
{
	bool whole = pread(file->index.fd, to, run->size, (off_t)run->offset) == (ssize_t)run->size;

	return (struct wire){ to, whole ? to + run->size : to, !whole };
}

/* Events of one time keep the order of their bundles in the file. */
static bool is_before(const struct open_run *a, const struct open_run *b)
{
	return a->due_ns != b->due_ns ? a->due_ns < b->due_ns : a->run.offset < b->run.offset;
}

static void sift_down(struct perfetto_file *file)
{
	struct open_run **heap = file->heap, *open = heap[0];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < file->heap_count; at = child) {
		child += child + 1 < file->heap_count && is_before(heap[child + 1], heap[child]);
		if (!is_before(heap[child], open))
			break;
		heap[at] = heap[child];
	}
	heap[at] = open;
}

static size_t bytes_held(const struct open_run *open)
{
	return sizeof(*open) + open->run.size + open->bundle.name_count * sizeof(struct wire);
}

static void open_next_run(struct perfetto_file *file, const struct perfetto_run *run)
{
	struct open_run *open = memory_resize(NULL, sizeof(*open) + run->size, 1);
	size_t at = file->heap_count++;

	open->run = *run;
	open->due_ns = run->first_ns;
	bundle_init(&open->bundle, &file->guest->decoder, load(file, run, open->bytes));
	file->info->bytes_read += run->size;
	file->open_bytes += bytes_held(open);
	if (at == file->heap_room) {
		file->heap_room = 2 * at + 1;
		file->heap = memory_resize(file->heap, file->heap_room, sizeof(struct open_run *));
	}
	for (; at && is_before(open, file->heap[(at - 1) / 2]); at = (at - 1) / 2)
		file->heap[at] = file->heap[(at - 1) / 2];
	file->heap[at] = open;
}

static void close_first_run(struct perfetto_file *file)
{
	struct open_run *open = file->heap[0];

	file->open_bytes -= bytes_held(open);
	file->heap[0] = file->heap[--file->heap_count];
	bundle_exit(&open->bundle);
	free(open);
}

/* Opens the runs that start no later than the next event. False if there is no next event. */
static bool open_due_runs(struct perfetto_file *file)
{
	for (; file->next_run < file->guest->runs.count; file->next_run++) {
		const struct perfetto_run *run =
			disk_array_read(&file->guest->runs, file->next_run);

		if (file->heap_count && run->first_ns > file->heap[0]->due_ns)
			break;
		if (file->open_bytes > OPEN_BYTES_MAX) {
			file->index.damage = problem_set(
				&file->index.why_damaged, -EBADMSG,
				"the bundles of this Perfetto trace that overlap in time pass the "
				"limit of %zu MiB; only the events before that were read, so "
				"record it with one linux.ftrace data source",
				OPEN_BYTES_MAX / MIB);
			return false;
		}
		open_next_run(file, run);
	}
	return file->heap_count;
}

/* The bundles only mark a loss. The kernel's count for the CPU goes with the first of them. */
static void make_loss(struct perfetto_file *file, unsigned int number, uint64_t until_ns,
		      struct event *event)
{
	struct perfetto_cpu *cpu = &file->guest->cpus[number];

	*event = (struct event){ .cpu = (uint16_t)number,
				 .kind = EVENT_LOSS,
				 .derived = true,
				 .span = { until_ns,
					   .lost = excess(cpu->lost_at_end, cpu->lost_at_start) } };
	cpu->lost_at_end = 0;
	file->cpus[number].knows_running = false;
}

static bool take_early_loss(struct perfetto_file *file, struct event *event)
{
	while (file->next_cpu < file->guest->cpu_count) {
		unsigned int cpu = file->next_cpu++;

		if (file->guest->cpus[cpu].whole_from_ns) {
			make_loss(file, cpu, file->guest->cpus[cpu].whole_from_ns, event);
			return true;
		}
	}
	return false;
}

/* One may be compact and the other not, so two switches are compared by what both forms have. */
static bool is_same(const struct event *a, const struct event *b)
{
	const size_t payload = offsetof(struct event, sw);

	if (a->kind != b->kind || a->kind == EVENT_SWITCH)
		return a->kind == b->kind && a->sw.next_tid == b->sw.next_tid;
	return !memcmp((const char *)a + payload, (const char *)b + payload, sizeof(*a) - payload);
}

/* Each data source that asks for an event gets a copy of its own. */
static bool is_copy(struct cpu_state *cpu, const struct event *event, uint32_t sequence)
{
	if (cpu->tied[0].time_ns != event->time_ns)
		cpu->tied_count = 0;
	for (unsigned int i = 0; i < cpu->tied_count; i++)
		if (cpu->tied_sequence[i] != sequence && is_same(&cpu->tied[i], event))
			return true;
	if (cpu->tied_count < TIED_MAX) {
		cpu->tied_sequence[cpu->tied_count] = sequence;
		cpu->tied[cpu->tied_count++] = *event;
	}
	return false;
}

static void follow_running_task(struct cpu_state *cpu, struct event *event, bool compact)
{
	struct event_switch *last = &cpu->last_switch;
	bool usable = !compact || cpu->knows_running;

	if (compact)
		event->tid = last->next_tid;
	if (compact && event->kind == EVENT_SWITCH) {
		event->sw.prev_tid = last->next_tid;
		event->sw.prev_prio = last->next_prio;
		memcpy(event->sw.prev_name, last->next_name, TASK_NAME_SIZE);
	}
	if (event->kind == EVENT_SWITCH) {
		*last = event->sw;
		cpu->knows_running = true;
	} else if (event->kind == EVENT_TASK_RENAME && event->task.tid == last->next_tid) {
		memcpy(last->next_name, event->task.name, TASK_NAME_SIZE);
	}
	if (!usable)
		schema_begin(event, EVENT_OTHER, 0);
}

/* Takes the earliest open run's next event, or else closes it. False if that gives no event. */
static bool take_earliest(struct perfetto_file *file, struct event *event)
{
	struct open_run *open = file->heap[0];
	struct cpu_state *cpu = &file->cpus[open->run.cpu];
	struct bundle *bundle = &open->bundle;
	bool given = open->run.before_loss || bundle->malformed;

	if (bundle_peek(bundle)) {
		*event = *bundle_peek(bundle);
		event->cpu = open->run.cpu;
		given = !is_copy(cpu, event, open->run.sequence);
		if (given)
			follow_running_task(cpu, event, bundle->first != PART_MESSAGES);
		file->has_switches |= cpu->knows_running;
		file->info->counters.late_events += event->time_ns < file->now_ns;
		file->now_ns = MAX(file->now_ns, event->time_ns);
		bundle_advance(bundle);
		open->due_ns = bundle_peek(bundle) ? bundle_peek(bundle)->time_ns : 0;
	} else {
		if (bundle->malformed)
			note_damage(file, open->run.cpu);
		if (given)
			make_loss(file, open->run.cpu, open->run.next_ns, event);
		close_first_run(file);
	}
	if (file->heap_count)
		sift_down(file);
	return given;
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
	const struct disk_array *trees = &file->guest->process_trees;
	struct wire_field field;

	while (wire_size(file->tree) || file->next_tree < trees->count) {
		if (!wire_size(file->tree)) {
			const struct perfetto_run *tree = disk_array_read(trees, file->next_tree++);

			file->tree_bytes = memory_resize(file->tree_bytes, tree->size + 1, 1);
			file->tree = load(file, tree, file->tree_bytes);
		} else if (wire_next(&file->tree, &field) &&
			   (field.number == TREE_PROCESS || field.number == TREE_THREAD)) {
			schema_begin(event, EVENT_THREAD, 0);
			event->cpu = 0;
			event->derived = true;
			decode_task(field, &event->task);
			return true;
		}
	}
	return false;
}

static bool take_event(struct perfetto_file *file, struct event *event)
{
	bool taken = take_task(file, event) || take_early_loss(file, event);

	while (!taken && open_due_runs(file))
		taken = take_earliest(file, event);
	event->time_ns = file->now_ns;
	if (taken && event->kind == EVENT_LOSS) {
		event->span.until_ns = MAX(event->span.until_ns, event->time_ns);
		file->info->counters.lost_events += event->span.lost;
	}
	return taken;
}

static int perfetto_open(void **state, struct input *input, struct trace_file_info *info,
			 struct problem *problem)
{
	struct perfetto_file *file = *state = memory_zeroed(1, sizeof(*file));
	int error = perfetto_index_init(&file->index, input, problem);
	const struct perfetto_run *first;

	if (error)
		return error;
	file->info = info;
	file->guest = file->index.guest;
	file->cpus = memory_zeroed(file->guest->cpu_count, sizeof(*file->cpus));
	first = disk_array_read(&file->guest->runs, 0);
	file->ended = !file->guest->runs.count;
	file->now_ns = first->first_ns;
	if (file->guest->malformed_cpu)
		note_damage(file, file->guest->malformed_cpu - 1);
	info->bytes = file->index.size;
	snprintf(info->kernel, sizeof(info->kernel), "%s", file->guest->kernel);
	return 0;
}

static void warn_of_unmarked_losses(struct perfetto_file *file)
{
	uint64_t lost = 0;

	for (unsigned int cpu = 0; cpu < CPUS_MAX; cpu++)
		lost += excess(file->guest->cpus[cpu].lost_at_end,
			       file->guest->cpus[cpu].lost_at_start);
	if (lost)
		trace_reader_warn(file->info,
				  "the kernel's statistics count %" PRIu64
				  " lost events that the trace does not mark; "
				  "record with a larger buffer_size_kb",
				  lost);
}

/* With only the GPU's events, a hang is a silence at the end of the trace. */
static bool mark_end_of_tracing(const struct perfetto_file *file, struct event *event)
{
	*event = (struct event){ excess(file->guest->statistics_ns, LAST_READ_TO_STATISTICS_MAX_NS),
				 .derived = true };
	return event->time_ns > file->now_ns && !file->has_switches && !file->index.damage;
}

static size_t perfetto_read(void *state, struct event *events, size_t room)
{
	struct perfetto_file *file = state;
	size_t count = 0;

	while (count < room && !file->ended) {
		file->ended = !take_event(file, &events[count]);
		if (file->ended)
			warn_of_unmarked_losses(file);
		count += !file->ended || mark_end_of_tracing(file, &events[count]);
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

	while (file->heap_count)
		close_first_run(file);
	perfetto_index_exit(&file->index);
	free(file->tree_bytes);
	free(file->cpus);
	free(file->heap);
	free(file);
}

const struct trace_reader perfetto_reader = { perfetto_open, perfetto_read, perfetto_status,
					      perfetto_close };
