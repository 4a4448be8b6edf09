/* Counts each gap in the figures of its stream, as its verdict says. */
#pragma once

#include "analyzer/hitches/finder.h"

/* @hitch is the one that @gap is part of, or NULL. */
void books_add_gap(struct hitches *hitches, const struct gap *gap, const struct hitch *hitch);
/* For an interval that was on time, and was not walked. */
void books_add_quick(struct hitches *hitches, uint32_t stream_id, uint64_t start_ns,
		     uint64_t interval_ns);
/* A stream's time of each kind in a view, and its longest still spells, as they stand now. */
void books_sum_time(const struct hitches *hitches, const struct frame_stream *stream,
		    uint64_t first_slot, uint64_t time_ns[TIME_KINDS],
		    struct spell stills[STILLS_KEPT + 1]);
