/* A hitch's stacks, as a flame graph for each thread that is as wide as the hitch. */
#pragma once

#include "analyzer/export/tracks.h"
#include "analyzer/hitches/hitch.h"

void stack_tracks_add(struct slice_row *row, struct tracks *tracks, const struct hitch *hitch);
