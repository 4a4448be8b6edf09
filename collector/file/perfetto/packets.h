/* Splits a Perfetto trace into packets, and unpacks those that are compressed. */
#pragma once

#include "collector/file/perfetto/wire.h"
#include "shared/io/input.h"

/* For a packet, and for what a compressed one holds. Perfetto's own are under 1 MiB. */
#define PERFETTO_PACKET_MAX (16 * MIB)

struct perfetto_packet {
	struct wire_field content; /* its number is 0 if vgpumon has no use for it */
	uint32_t sequence; /* one for each writer */
	uint32_t machine;
	bool after_drop; /* Perfetto's own buffer lost packets of this sequence before this one */
};

/* Returns 0, -EBADMSG if the packet is malformed, or another error with @problem set. */
typedef int perfetto_taker(void *context, const struct perfetto_packet *packet,
			   struct problem *problem);

/* Whether @input starts like a Perfetto trace. */
bool perfetto_sniff(const struct input *input);
/* Stops with -EBADMSG at damage, -ENODATA at a cut, -E2BIG at a limit, or what @take fails with. */
int perfetto_read_packets(struct input *input, perfetto_taker *take, void *context,
			  struct problem *problem);
