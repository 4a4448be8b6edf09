/*
 * One virtio-gpu device's tracks: commands, counters and frames. They are drawn here because
 * Perfetto mispairs the kernel's own events when there are two devices or no seqno.
 */
#pragma once

#include "analyzer/export/tracks.h"
#include "analyzer/trackers/gpu/updates.h"

struct device_tracks;

/* @tracks and @timeline must outlive it. */
struct device_tracks *device_tracks_new(struct tracks *tracks, const struct timeline *timeline,
					int32_t number);
void device_tracks_free(struct device_tracks *device);

void device_tracks_update(struct device_tracks *device, const struct gpu_update *update);
void device_tracks_command(struct device_tracks *device, const struct command *command);
