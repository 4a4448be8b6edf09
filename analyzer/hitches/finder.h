/* The state that the files of this directory share. */
#pragma once

#include "analyzer/hitches/ledger.h"
#include "analyzer/hitches/replies.h"
#include "analyzer/trackers/trackers.h"

struct hitches_config {
	uint64_t min_ns, paces; /* a hitch is at least this long, and this many usual intervals */
	uint64_t slow_ns; /* a longer frame is slow */
};

struct hitches {
	struct hitches_config config;
	struct trackers *trackers;
	struct replies replies;
	struct frame_streams streams;
	struct suspect *suspects;
	struct ledger ledger;

	/* Gets each frame of a slow run. @frame explains that one. */
	void (*slow)(void *context, const struct slow_frames *slow, const struct hitch *frame);
	void *context;
};
