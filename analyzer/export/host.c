#include "analyzer/export/host.h"

void host_tracks_init(struct host_tracks *host, int32_t device)
{
	static const char *const names[HOST_PART_COUNT] = { "pickup", "queued", "work", "fence",
							    "delivery" };

	track_init(&host->group, NULL, 0, "Host, GPU %d", device);
	for (int part = 0; part < HOST_PART_COUNT; part++)
		track_init(&host->parts[part].track, &host->group, 0, "Host GPU %d %s", device,
			   names[part]);
}

void host_tracks_exit(struct host_tracks *host)
{
	for (int part = 0; part < HOST_PART_COUNT; part++)
		slice_row_exit(&host->parts[part]);
}

void host_tracks_command(struct host_tracks *host, struct tracks *tracks,
			 const struct command *command)
{
	uint64_t part_ns[HOST_PART_COUNT], from_ns = command->queued_ns;
	struct guest_command known;

	if (!host_trace_find(command, &known))
		return;
	host_split(&known, part_ns);
	for (int part = 0; part < HOST_PART_COUNT; from_ns += part_ns[part++]) {
		if (!part_ns[part] && part != HOST_WORK)
			continue;
		tracks_add_text(tracks, "process", command->owner.name);
		tracks_add_count(tracks, "seqno", command->seqno);
		/* A part that never ended is an instant, and the last. */
		tracks_slice(tracks, &host->parts[part], gpu_command_name(command->type).s, from_ns,
			     part_ns[part]);
		if (part_ns[part] == UNKNOWN)
			break;
	}
}
