/*
 * The hitches that have been found. One event often freezes several streams, and each finds it for
 * itself, so a hitch is held for a moment and joined with the others of the same event.
 */
#pragma once

#include "analyzer/hitches/facts.h"
#include "analyzer/hitches/stream.h"

struct ledger_listener {
	/* An unended hitch comes again as it grows and when it ends, with @is_new false. */
	void (*hitch)(void *context, const struct hitch *hitch, bool is_new);
	void (*withdrawn)(void *context, const struct hitch *hitch);
	void *context;
};

/* Set the first three; the rest starts as zeros. */
struct ledger {
	struct ledger_listener listener;
	const struct frame_streams *streams;
	const struct timeline *timeline;

	struct hitch_facts facts;
	struct open_hitch {
		struct hitch hitch;
		uint64_t offered_ns; /* when a stream last added to it */
		/* No stream offers it any more, so it counts as ended. A later frame may reopen it.
		 */
		bool lapsed;
		bool closed; /* a lapsed one that has been reported as ended */
		enum cause counted_cause;
		uint64_t counted_ns; /* how much of it is in the totals; 0 until it is reported */
	} * open[HITCHES_OPEN_MAX];
	unsigned int open_count;

	uint64_t last_serial, counts[CAUSE_COUNT], frozen_ns[CAUSE_COUNT];
	struct hitch_list longest;
};

void ledger_exit(struct ledger *ledger);
/* @hitch is as one stream sees it. False if there was no room for it. */
bool ledger_offer(struct ledger *ledger, const struct hitch *hitch);
/* Forgets the open hitches that overlap a hole in the trace: they may be only missing events. */
void ledger_withdraw(struct ledger *ledger, uint64_t since_ns, uint64_t until_ns);
/* Forgets the unended hitch that is reported for that stream. */
void ledger_withdraw_freeze(struct ledger *ledger, uint32_t stream_id);
/* Reports what is due. A stream may yet offer a hitch that began at @undecided_ns or later. */
void ledger_tick(struct ledger *ledger, uint64_t undecided_ns);
/* Reports all that is held, since no more events will come. */
void ledger_finish(struct ledger *ledger);
