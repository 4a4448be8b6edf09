#include "collector/file/perfetto/packets.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "shared/io/perfetto_fields.h"
#include "shared/io/unpack.h"
#include "shared/memory.h"

#define READ_SIZE (64 * KIB)
/* A tag and a length. */
#define PACKET_HEADER_MAX 11

struct pass {
	perfetto_taker *take;
	void *context;
	struct input *input;
	struct problem *problem;
	uint8_t *buffer, *unpacked; /* each has the largest size, but is touched only as needed */
	struct wire unread; /* in the buffer */
	/* Kept from packet to packet, so that the limit on unpacking holds for the whole file. */
	struct unpack *zlib, *zstd;
};

static int past_limit(struct pass *pass, const char *what)
{
	return problem_set(pass->problem, -E2BIG,
			   "this Perfetto trace has %s past the limit of %zu MiB; if it is not "
			   "damaged, record it with only linux.ftrace and linux.process_stats",
			   what, PERFETTO_PACKET_MAX / MIB);
}

static bool parse_packet(struct perfetto_packet *packet, struct wire message)
{
	struct wire_field field;

	*packet = (struct perfetto_packet){ 0 };
	while (wire_next(&message, &field)) {
		switch (field.number) {
		case PACKET_SEQUENCE_ID:
			packet->sequence = (uint32_t)field.value;
			break;
		case PACKET_MACHINE_ID:
			packet->machine = (uint32_t)field.value;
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

static int take_compressed(struct pass *pass, struct unpack *unpack, struct wire bytes)
{
	struct unpack_buffers buffers = { bytes.at, pass->unpacked, wire_size(bytes),
					  PERFETTO_PACKET_MAX + 1, true };
	struct wire_field field;
	struct perfetto_packet packet;
	struct wire packets;
	int result = 0;

	while (!result && buffers.out_left)
		result = unpack_step(unpack, &buffers, pass->problem);
	if (!buffers.out_left)
		return past_limit(pass, "a compressed packet");
	packets = (struct wire){ pass->unpacked, buffers.out, false };
	while (result >= 0 && wire_next(&packets, &field))
		result = field.number == TRACE_PACKET && parse_packet(&packet, field.bytes) ?
				 pass->take(pass->context, &packet, pass->problem) :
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
	struct perfetto_packet packet;
	uint64_t size;

	if (*header.at++ != PERFETTO_PACKET_TAG)
		return -EBADMSG;
	if (!wire_varint(&header, &size))
		return wire_size(pass->unread) < PACKET_HEADER_MAX ? -ENODATA : -EBADMSG;
	if (size > PERFETTO_PACKET_MAX)
		return past_limit(pass, "a packet");
	if (!fill(pass, (size_t)(header.at - pass->unread.at) + (size_t)size))
		return -ENODATA;
	wire_next(&pass->unread, &field);
	if (!parse_packet(&packet, field.bytes))
		return -EBADMSG;
	if (packet.content.number == PACKET_ZLIB_PACKETS)
		return take_compressed(pass, pass->zlib, packet.content.bytes);
	if (packet.content.number == PACKET_ZSTD_PACKETS)
		return take_compressed(pass, pass->zstd, packet.content.bytes);
	return pass->take(pass->context, &packet, pass->problem);
}

static int read_all(struct pass *pass)
{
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
	return error;
}

/* The first byte, 0x0a, is also a newline. So require a control byte, and a packet that parses. */
bool perfetto_sniff(const struct input *input)
{
	const uint8_t *head = (const uint8_t *)input->head;
	struct wire rest = { head, head + input->head_size, false };
	struct wire_field first;
	struct perfetto_packet packet;
	bool binary = false;

	for (size_t i = 0; i < input->head_size; i++)
		binary |= head[i] && head[i] <= '\b';
	if (!binary || *head != PERFETTO_PACKET_TAG)
		return false;
	return !wire_next(&rest, &first) || parse_packet(&packet, first.bytes);
}

int perfetto_read_packets(struct input *input, perfetto_taker *take, void *context,
			  struct problem *problem)
{
	struct pass pass = { take, context, input, problem, .buffer = NULL };
	int error;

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
