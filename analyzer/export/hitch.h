/* Hitches as slices, with the steps of their paths on a track beneath. */
#pragma once

#include "analyzer/export/tracks.h"
#include "analyzer/hitches/hitch.h"

struct hitch_tracks {
	struct track group;
	struct slice_row hitches, steps;
};

/* @rows must stay at the same address afterwards. */
void hitch_tracks_init(struct hitch_tracks *rows);
void hitch_tracks_exit(struct hitch_tracks *rows);
void hitch_tracks_add(struct hitch_tracks *rows, struct tracks *tracks, const struct hitch *hitch);
