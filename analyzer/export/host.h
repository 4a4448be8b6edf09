/* The host's tracks for one device: what QEMU's log shows of each command, on the guest's clock. */
#pragma once

#include "analyzer/export/tracks.h"
#include "analyzer/host/explain.h"

struct host_tracks {
	struct track group;
	struct slice_row parts[HOST_PART_COUNT];
};

/* @host starts zeroed, and must not move afterwards. */
void host_tracks_init(struct host_tracks *host, int32_t device);
void host_tracks_exit(struct host_tracks *host);
/* Writes nothing for a command that the log does not have. */
void host_tracks_command(struct host_tracks *host, struct tracks *tracks,
			 const struct command *command);
