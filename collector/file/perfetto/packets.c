#include "collector/file/perfetto/packets.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/memory.h"
#include "shared/perfetto_fields.h"
#include "shared/temporary.h"
#include "shared/unpack.h"

#define READ_SIZE (64 * KIB)
/* A tag and a length. */
#define PACKET_HEADER_MAX 11

struct pass {
	struct perfetto_index *index;
	struct input *input;
	struct problem *problem;
	uint8_t *buffer, *unpacked; /* each has the largest size, but is touched only as needed */
	struct wire unread; /* in the buffer */
	/* Kept from packet to packet, so that the limit on unpacking holds for the whole file. */
	struct unpack *zlib, *zstd;
};

struct packet {
	struct wire_field content;
	uint64_t sequence, machine;
	bool after_drop; /* Perfetto's own buffer lost packets of this sequence before this one */
};

static int past_limit(struct pass *pass, const char *what, size_t limit)
{
	return problem_set(pass->problem, -E2BIG,
			   "this Perfetto trace has %s past the limit of %zu MiB; if it is not "
			   "damaged, record it with only linux.ftrace and linux.process_stats",
			   what, limit / MIB);
}

static int keep_bundle(struct pass *pass, const struct packet *packet)
{
	struct perfetto_index *index = pass->index;
	struct wire bundle = packet->content.bytes;
	uint64_t number = wire_find(bundle, BUNDLE_CPU).value;
	struct perfetto_cpu *cpu = &index->cpus[MIN(number, CPUS_MAX - 1)];
	bool after_loss = cpu->drops_seen != index->drops;

	if (number >= CPUS_MAX)
		return -EBADMSG;
	if (index->cpu_count && packet->machine != index->machine)
		return problem_set(pass->problem, -ENOTSUP,
				   "this Perfetto trace holds the kernel events of several "
				   "machines; record the guest's by themselves");
	/* A first bundle that follows another shows that Perfetto's ring buffer has wrapped. */
	if (!cpu->bundles.first)
		after_loss |= wire_find(bundle, BUNDLE_PREVIOUS_END).value != 0;
	index->machine = packet->machine;
	index->ftrace_sequence = packet->sequence;
	index->cpu_count = MAX(index->cpu_count, (unsigned int)number + 1);
	index->largest_bundles += excess(wire_size(bundle), cpu->largest_bundle);
	cpu->largest_bundle = MAX(cpu->largest_bundle, wire_size(bundle));
	cpu->drops_seen = index->drops;
	if (index->largest_bundles > PERFETTO_BUNDLES_MAX)
		return past_limit(pass, "bundles of events", PERFETTO_BUNDLES_MAX);
	return store_append(&index->store, &cpu->bundles, bundle, after_loss, pass->problem);
}

static void read_cpu_statistics(struct perfetto_index *index, struct wire message, bool at_start)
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
		index->cpus[cpu].lost_at_start = lost;
	else if (cpu < CPUS_MAX)
		index->cpus[cpu].lost_at_end = lost;
	if (now.seconds > 0 && now.seconds * 1e9 < (double)TIME_MAX_NS)
		index->statistics_ns = (uint64_t)(now.seconds * 1e9);
}

static void read_statistics(struct perfetto_index *index, struct wire statistics)
{
	bool at_start = wire_find(statistics, STATS_PHASE).value == PHASE_START;
	struct wire_field field;

	while (wire_next(&statistics, &field))
		if (field.number == STATS_CPU)
			read_cpu_statistics(index, field.bytes, at_start);
}

static void read_release(struct perfetto_index *index, struct wire info)
{
	struct wire release =
		wire_find(wire_find(info, SYSTEM_INFO_UTSNAME).bytes, UTSNAME_RELEASE).bytes;

	snprintf(index->kernel, sizeof(index->kernel), "%.*s", (int)wire_size(release), release.at);
}

static bool parse_packet(struct packet *packet, struct wire message)
{
	struct wire_field field;

	*packet = (struct packet){ 0 };
	while (wire_next(&message, &field)) {
		switch (field.number) {
		case PACKET_SEQUENCE_ID:
			packet->sequence = field.value;
			break;
		case PACKET_MACHINE_ID:
			packet->machine = field.value;
			break;
		case PACKET_PREVIOUS_DROPPED:
			packet->after_drop = field.value;
			break;
		case PACKET_FTRACE_EVENTS:
		case PACKET_FTRACE_STATS:
		case PACKET_PROCESS_TREE:
		case PACKET_SYSTEM_INFO:
		case PACKET_ZLIB_PACKETS:
		case PACKET_ZSTD_PACKETS:
			packet->content = field;
			break;
		default:
			break;
		}
	}
	return !message.malformed;
}

static int take_packet(struct pass *pass, const struct packet *packet)
{
	struct perfetto_index *index = pass->index;

	/* The first packet of every sequence has the flag too. */
	index->drops += packet->after_drop && index->cpu_count &&
			packet->sequence == index->ftrace_sequence;
	if (packet->content.number == PACKET_FTRACE_EVENTS)
		return keep_bundle(pass, packet);
	if (packet->content.number == PACKET_PROCESS_TREE)
		return store_append(&index->store, &index->process_trees, packet->content.bytes,
				    false, pass->problem);
	if (packet->content.number == PACKET_FTRACE_STATS)
		read_statistics(index, packet->content.bytes);
	else if (packet->content.number == PACKET_SYSTEM_INFO)
		read_release(index, packet->content.bytes);
	return 0;
}

static int take_compressed(struct pass *pass, struct unpack *unpack, struct wire bytes)
{
	struct unpack_buffers buffers = { bytes.at, pass->unpacked, wire_size(bytes),
					  PERFETTO_PACKET_MAX + 1, true };
	struct wire_field field;
	struct packet packet;
	struct wire packets;
	int result = 0;

	while (!result && buffers.out_left)
		result = unpack_step(unpack, &buffers, pass->problem);
	if (!buffers.out_left)
		return past_limit(pass, "a compressed packet", PERFETTO_PACKET_MAX);
	packets = (struct wire){ pass->unpacked, buffers.out, false };
	while (result >= 0 && wire_next(&packets, &field))
		result = field.number == TRACE_PACKET && parse_packet(&packet, field.bytes) ?
				 take_packet(pass, &packet) :
				 -EBADMSG;
	return packets.malformed ? -EBADMSG : MIN(result, 0);
}

/* Reads until @size bytes are unread in the buffer. False if the input ends first. */
static bool fill(struct pass *pass, size_t size)
{
	size_t kept = wire_size(pass->unread);
	ssize_t got = 1;

	if (kept >= size)
		return true;
	memmove(pass->buffer, pass->unread.at, kept);
	while (kept < size && (got = input_read(pass->input, pass->buffer + kept, READ_SIZE)) > 0)
		kept += (size_t)got;
	pass->unread = (struct wire){ pass->buffer, pass->buffer + kept, false };
	return got > 0;
}

/* Returns -EBADMSG if the packet is malformed, or -ENODATA if the input ends inside it. */
static int read_packet(struct pass *pass)
{
	struct wire header = pass->unread;
	struct wire_field field = { 0 };
	struct packet packet;
	uint64_t size;

	if (*header.at++ != PERFETTO_PACKET_TAG)
		return -EBADMSG;
	if (!wire_varint(&header, &size))
		return wire_size(pass->unread) < PACKET_HEADER_MAX ? -ENODATA : -EBADMSG;
	if (size > PERFETTO_PACKET_MAX)
		return past_limit(pass, "a packet", PERFETTO_PACKET_MAX);
	if (!fill(pass, (size_t)(header.at - pass->unread.at) + (size_t)size))
		return -ENODATA;
	wire_next(&pass->unread, &field);
	if (!parse_packet(&packet, field.bytes))
		return -EBADMSG;
	if (packet.content.number == PACKET_ZLIB_PACKETS)
		return take_compressed(pass, pass->zlib, packet.content.bytes);
	if (packet.content.number == PACKET_ZSTD_PACKETS)
		return take_compressed(pass, pass->zstd, packet.content.bytes);
	return take_packet(pass, &packet);
}

static int read_all(struct pass *pass)
{
	struct perfetto_index *index = pass->index;
	uint64_t offset = 0;
	int error = 0;

	while (!error && (fill(pass, PACKET_HEADER_MAX) || wire_size(pass->unread))) {
		offset = pass->input->bytes_read - wire_size(pass->unread);
		error = read_packet(pass);
	}
	if (error == -EBADMSG || error == -ENODATA)
		problem_set(pass->problem, error,
			    "the Perfetto trace is %s in the packet at byte %" PRIu64
			    "; only those before it were read, so copy or record it again",
			    error == -ENODATA ? "cut short" : "damaged", offset);
	else if (error && error != -E2BIG)
		return error;
	if (!index->cpu_count)
		return error ? error :
			       problem_set(
				       pass->problem, -ENOMSG,
				       "this Perfetto trace has no kernel events; record it with "
				       "the data source linux.ftrace, and the events "
				       "virtio_gpu/*, sched/sched_switch and sched/sched_waking");
	index->ends_early = error || pass->input->error;
	index->damage = error ? -EBADMSG : 0;
	if (error)
		index->why_damaged = *pass->problem;
	return 0;
}

/* The first byte, 0x0a, is also a newline. So require a control byte, and a packet that parses. */
bool perfetto_sniff(const struct input *input)
{
	const uint8_t *head = (const uint8_t *)input->head;
	struct wire rest = { head, head + input->head_size, false };
	struct wire_field first;
	struct packet packet;
	bool binary = false;

	for (size_t i = 0; i < input->head_size; i++)
		binary |= head[i] && head[i] <= '\b';
	if (!binary || *head != PERFETTO_PACKET_TAG)
		return false;
	return !wire_next(&rest, &first) || parse_packet(&packet, first.bytes);
}

int perfetto_read_packets(struct perfetto_index *index, struct input *input,
			  struct problem *problem)
{
	struct pass pass = { index, input, problem, .buffer = NULL };
	int error;

	index->store.fd = temporary_file(problem);
	if (index->store.fd < 0)
		return index->store.fd;
	pass.buffer = memory_resize(NULL, PACKET_HEADER_MAX + PERFETTO_PACKET_MAX + READ_SIZE, 1);
	pass.unread.at = pass.unread.end = pass.buffer;
	pass.unpacked = memory_resize(NULL, PERFETTO_PACKET_MAX + 1, 1);
	pass.zlib = unpack_new(UNPACK_GZIP);
	pass.zstd = unpack_new(UNPACK_ZSTD);
	error = read_all(&pass);
	unpack_free(pass.zlib);
	unpack_free(pass.zstd);
	free(pass.unpacked);
	free(pass.buffer);
	return error;
}
