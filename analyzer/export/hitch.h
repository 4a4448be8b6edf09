/* Hitches as slices, with the steps of their paths and their stacks on tracks beneath. */
#pragma once

#include "analyzer/export/tracks.h"
#include "analyzer/hitches/hitch.h"

struct hitch_tracks {
	struct track group;
	struct slice_row hitches, steps, stacks;
	struct held_hitch *held; /* waiting for their stacks, the oldest first */
	unsigned int held_count;
};

/* @rows must stay at the same address afterwards. */
void hitch_tracks_init(struct hitch_tracks *rows);
void hitch_tracks_exit(struct hitch_tracks *rows);
void hitch_tracks_add(struct hitch_tracks *rows, struct tracks *tracks, const struct hitch *hitch);
/* Writes the hitches whose stacks have come by @now_ns. UNKNOWN writes all. */
void hitch_tracks_release(struct hitch_tracks *rows, struct tracks *tracks, uint64_t now_ns);
