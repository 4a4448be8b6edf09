#include "collector/file/perfetto/index.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/file/perfetto/bundle.h"
#include "collector/file/perfetto/packets.h"
#include "shared/io/temporary.h"
#include "shared/memory.h"

/* NULL if there are too many. */
static struct perfetto_machine *machine_of(struct perfetto_index *index, uint32_t id)
{
	for (size_t i = 0; i < PERFETTO_MACHINES_MAX; i++) {
		struct perfetto_machine *machine = index->machines[i];

		if (!machine) {
			machine = index->machines[i] = memory_zeroed(1, sizeof(*machine));
			machine->id = id;
			machine->runs.item_size = sizeof(struct perfetto_run);
			machine->process_trees.item_size = sizeof(struct perfetto_run);
			perfetto_decoder_init(&machine->decoder);
		}
		if (machine->id == id)
			return machine;
	}
	return NULL;
}

static struct perfetto_writer_state *writer_of(struct perfetto_machine *machine, uint32_t sequence)
{
	return &machine->writers[sequence % PERFETTO_WRITERS];
}

/* A run with no events is left out. If it marks a loss, the next run takes the mark over. */
static void add_run(struct perfetto_machine *machine, struct perfetto_run run, struct wire bytes,
		    bool follows)
{
	bool *open_loss = &writer_of(machine, run.sequence)->open_loss[run.cpu];
	struct perfetto_cpu *cpu = &machine->cpus[run.cpu];
	struct bundle bundle;

	bundle_init(&bundle, &machine->decoder, bytes);
	run.after_loss |= bundle.malformed || *open_loss;
	*open_loss = run.after_loss && !bundle_peek(&bundle);
	if (bundle.malformed && !machine->malformed_cpu)
		machine->malformed_cpu = run.cpu + 1U;
	if (bundle_peek(&bundle)) {
		run.first_ns = bundle_peek(&bundle)->time_ns;
		run.size = (uint32_t)wire_size(bytes);
		*(struct perfetto_run *)disk_array_write(&machine->runs, machine->runs.count) = run;
		if (!cpu->first_ns || run.first_ns < cpu->first_ns) {
			cpu->first_ns = run.first_ns;
			cpu->starts_late = follows;
		}
	} else if (!cpu->first_ns) {
		cpu->starts_late |= *open_loss;
	}
	bundle_exit(&bundle);
}

/* Returns the event's time, and notes whether it is one of virtio-gpu's. */
static uint64_t glance_at_event(struct perfetto_machine *machine, struct wire message)
{
	struct wire_field field;
	struct event event;
	uint64_t time_ns = 0;

	for (struct wire rest = message; wire_next(&rest, &field);) {
		if (field.number == FTRACE_TIMESTAMP)
			time_ns = field.value;
		/* Before Perfetto had messages for them, they were generic events. */
		else if (field.number >= FTRACE_GENERIC && !machine->has_gpu)
			machine->has_gpu =
				perfetto_decode_event(&machine->decoder, message, &event) &&
				event.kind == EVENT_GPU_QUEUE;
	}
	return time_ns;
}

/* A new run starts wherever time goes back. The bundle is about to be stored at @offset. */
static int add_bundle(struct perfetto_machine *machine, const struct perfetto_packet *packet,
		      uint64_t offset)
{
	struct perfetto_writer_state *writer = writer_of(machine, packet->sequence);
	struct perfetto_run run = { .offset = offset,
				    .sequence = packet->sequence,
				    .drops = writer->drops };
	struct wire rest = packet->content.bytes, piece = rest;
	uint64_t cpu = 0, last_ns = 0;
	struct wire_field field;
	bool follows = false;

	while (wire_next(&rest, &field)) {
		if (field.number == BUNDLE_CPU)
			cpu = field.value;
		else if (field.number == BUNDLE_LOST_EVENTS)
			run.after_loss = field.value && packet->sequence != PERFETTO_OWN_SEQUENCE;
		else if (field.number == BUNDLE_PREVIOUS_END)
			follows = field.value;
		else if (field.number == BUNDLE_DESCRIPTION)
			perfetto_decoder_learn(&machine->decoder, field.bytes);
	}
	if (cpu >= CPUS_MAX)
		return -EBADMSG;
	run.cpu = (uint16_t)cpu;
	machine->cpu_count = MAX(machine->cpu_count, run.cpu + 1U);
	writer->sequence = packet->sequence;
	writer->has_bundles = true;

	rest = piece;
	for (const uint8_t *start = rest.at; wire_next(&rest, &field); start = rest.at) {
		uint64_t time_ns = field.number == BUNDLE_EVENT ?
					   glance_at_event(machine, field.bytes) :
					   last_ns;

		if (time_ns < last_ns) {
			add_run(machine, run, (struct wire){ piece.at, start, false }, follows);
			run.offset += (size_t)(start - piece.at);
			run.after_loss = false;
			piece.at = start;
		}
		last_ns = time_ns;
	}
	add_run(machine, run, piece, follows);
	return 0;
}

static void read_cpu_statistics(struct perfetto_machine *machine, struct wire message,
				bool at_start)
{
	union {
		uint64_t bits;
		double seconds;
	} now = { wire_find(message, CPU_STATS_NOW).value };
	uint64_t cpu = wire_find(message, CPU_STATS_CPU).value;
	uint64_t lost = wire_find(message, CPU_STATS_OVERRUN).value +
			wire_find(message, CPU_STATS_COMMIT_OVERRUN).value +
			wire_find(message, CPU_STATS_DROPPED).value;

	if (cpu < CPUS_MAX && at_start)
		machine->cpus[cpu].lost_at_start = lost;
	else if (cpu < CPUS_MAX)
		machine->cpus[cpu].lost_at_end = lost;
	if (now.seconds > 0 && now.seconds * 1e9 < (double)TIME_MAX_NS)
		machine->statistics_ns = (uint64_t)(now.seconds * 1e9);
}

static void read_statistics(struct perfetto_machine *machine, struct wire statistics)
{
	bool at_start = wire_find(statistics, STATS_PHASE).value == PHASE_START;
	struct wire_field field;

	while (wire_next(&statistics, &field))
		if (field.number == STATS_CPU)
			read_cpu_statistics(machine, field.bytes, at_start);
}

static void read_release(struct perfetto_machine *machine, struct wire info, bool own)
{
	struct wire utsname = wire_find(info, SYSTEM_INFO_UTSNAME).bytes;
	struct wire release = wire_find(utsname, own ? UTSNAME_VERSION : UTSNAME_RELEASE).bytes;

	snprintf(machine->kernel, sizeof(machine->kernel), "%.*s", (int)wire_size(release),
		 release.at);
}

static int take_packet(void *context, const struct perfetto_packet *packet, struct problem *problem)
{
	struct perfetto_index *index = context;
	struct perfetto_machine *machine = machine_of(index, packet->machine);
	bool own = packet->sequence == PERFETTO_OWN_SEQUENCE;
	struct wire bytes = packet->content.bytes;
	uint32_t content = packet->content.number;
	struct perfetto_writer_state *writer;
	uint64_t offset = index->size;
	int error;

	if (!machine)
		return problem_set(problem, -ENOTSUP,
				   "this Perfetto trace is from more than %d machines; record the "
				   "guest by itself",
				   PERFETTO_MACHINES_MAX);
	/* The first packet of every sequence has the flag too. */
	writer = writer_of(machine, packet->sequence);
	writer->drops +=
		packet->after_drop && writer->has_bundles && writer->sequence == packet->sequence;
	if (content == PACKET_SYSTEM_INFO)
		read_release(machine, bytes, own);
	if (content == PACKET_FTRACE_STATS && !own)
		read_statistics(machine, bytes);
	if (content != PACKET_FTRACE_EVENTS && (content != PACKET_PROCESS_TREE || own))
		return 0;
	error = temporary_write(index->fd, offset, bytes.at, wire_size(bytes), problem);
	index->size += wire_size(bytes);
	if (!error && content == PACKET_FTRACE_EVENTS)
		error = add_bundle(machine, packet, offset);
	else if (!error)
		*(struct perfetto_run *)disk_array_write(&machine->process_trees,
							 machine->process_trees.count) =
			(struct perfetto_run){ .offset = offset,
					       .size = (uint32_t)wire_size(bytes) };
	if (!error)
		error = disk_array_check(&machine->runs, problem);
	return error ? error : disk_array_check(&machine->process_trees, problem);
}

static int by_time(const void *a, const void *b)
{
	const struct perfetto_run *first = a, *second = b;

	if (first->first_ns != second->first_ns)
		return first->first_ns < second->first_ns ? -1 : 1;
	return (first->offset > second->offset) - (first->offset < second->offset);
}

static uint64_t lane_of(const struct perfetto_run *run)
{
	return (uint64_t)run->sequence << 16 | run->cpu;
}

static int by_lane(const void *a, const void *b)
{
	return lane_of(a) == lane_of(b) ? by_time(a, b) : lane_of(a) < lane_of(b) ? -1 : 1;
}

/*
 * A trace marks a loss where it ends, but the analyzer needs it where it starts: after the same
 * writer's previous run on that CPU. If the file @ends_early, every CPU may have lost its end.
 */
static void sort_runs(struct perfetto_machine *machine, bool ends_early)
{
	struct perfetto_run *runs = (void *)machine->runs.items;
	size_t count = (size_t)machine->runs.count;

	for (struct perfetto_cpu *cpu = machine->cpus; cpu < machine->cpus + machine->cpu_count;
	     cpu++)
		if (cpu->starts_late || (ends_early && !cpu->first_ns))
			cpu->whole_from_ns = cpu->first_ns ? cpu->first_ns : TIME_MAX_NS;
	if (!count)
		return;
	qsort(runs, count, sizeof(*runs), by_lane);
	for (struct perfetto_run *run = runs; run < runs + count; run++) {
		struct perfetto_cpu *cpu = &machine->cpus[run->cpu];

		run->next_ns = TIME_MAX_NS;
		run->before_loss =
			ends_early || writer_of(machine, run->sequence)->open_loss[run->cpu];
		if (run > runs && lane_of(run - 1) == lane_of(run)) {
			run[-1].next_ns = run->first_ns;
			run[-1].before_loss = run->after_loss || run->drops != run[-1].drops;
		} else if (run->after_loss || run->drops) {
			cpu->whole_from_ns = MAX(cpu->whole_from_ns, run->first_ns);
		}
	}
	qsort(runs, count, sizeof(*runs), by_time);
}

/* The guest is the machine that has virtio-gpu's events, or else the first with any events. */
static int choose_guest(struct perfetto_index *index, struct problem *problem)
{
	for (size_t i = 0; i < PERFETTO_MACHINES_MAX && index->machines[i]; i++) {
		struct perfetto_machine *machine = index->machines[i];

		if (machine->has_gpu && index->guest && index->guest->has_gpu)
			return problem_set(
				problem, -ENOTSUP,
				"this Perfetto trace holds virtio-gpu's events from several "
				"machines; record them in one guest at a time");
		if (machine->has_gpu || (!index->guest && machine->cpu_count))
			index->guest = machine;
	}
	if (index->guest)
		return 0;
	if (index->damage)
		return index->damage;
	return problem_set(
		problem, -ENOMSG,
		"this Perfetto trace has no kernel events; record it with the data source "
		"linux.ftrace, and the events virtio_gpu/*, sched/sched_switch and "
		"sched/sched_waking");
}

int perfetto_index_init(struct perfetto_index *index, struct input *input, struct problem *problem)
{
	int error;

	index->fd = temporary_file(problem);
	error = index->fd < 0 ? index->fd :
				perfetto_read_packets(input, take_packet, index, problem);
	if (error == -EBADMSG || error == -ENODATA || error == -E2BIG) {
		index->damage = -EBADMSG;
		index->why_damaged = *problem;
	} else if (error) {
		return error;
	}
	error = choose_guest(index, problem);
	if (!error)
		sort_runs(index->guest, index->damage || input->error);
	return error;
}

void perfetto_index_exit(struct perfetto_index *index)
{
	for (size_t i = 0; i < PERFETTO_MACHINES_MAX && index->machines[i]; i++) {
		disk_array_exit(&index->machines[i]->runs);
		disk_array_exit(&index->machines[i]->process_trees);
		free(index->machines[i]);
	}
	if (index->fd >= 0)
		close(index->fd);
}
