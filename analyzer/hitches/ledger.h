/*
 * The hitches that have been found. One event often freezes several streams, and each finds it for
 * itself, so a hitch is held for a moment and joined with the others of the same event.
 */
#pragma once

#include "analyzer/hitches/hitch.h"

#define LEDGER_OPEN_MAX 16
#define LEDGER_FACTS 32

struct ledger_listener {
	/* @is_new the first time. An unended hitch comes again as it grows, and when it has ended.
	 */
	void (*hitch)(void *context, const struct hitch *hitch, bool is_new);
	void *context;
};

/* Set the listener; the rest starts as zeros. */
struct ledger {
	struct ledger_listener listener;
	struct open_hitch {
		struct hitch hitch;
		uint64_t offered_ns; /* when a stream last added to it */
		enum cause counted_cause;
		uint64_t counted_ns; /* how much of it is in the totals; 0 until it is reported */
	} * open[LEDGER_OPEN_MAX];
	unsigned int open_count;

	/* The last times that CPU time was withheld: from a process by its quota, or by the host.
	 */
	struct {
		uint64_t time_ns, length_ns;
		int32_t pid; /* 0: steal time */
	} withheld[LEDGER_FACTS];
	uint64_t withheld_count;
	bool has_steal; /* the host reports steal time, which is read once a second */
	struct event_held held; /* the last thread that /proc showed to be blocked */

	uint64_t last_serial, counts[CAUSE_COUNT], frozen_ns[CAUSE_COUNT];
	struct hitch_list longest;
};

void ledger_exit(struct ledger *ledger);
/* @hitch is as one stream sees it. */
void ledger_offer(struct ledger *ledger, const struct hitch *hitch, uint64_t now_ns);
/* Takes THROTTLED, STEAL and HELD, which bear on the causes of hitches. */
void ledger_note(struct ledger *ledger, const struct event *event);
/* Forgets the open hitches that overlap a hole in the trace: they may be only missing events. */
void ledger_withdraw(struct ledger *ledger, uint64_t since_ns, uint64_t until_ns);
/* Reports what is due. A stream may yet offer a hitch that began at @undecided_ns or later. */
void ledger_tick(struct ledger *ledger, uint64_t now_ns, uint64_t undecided_ns);
/* Reports all that is held, since no more events will come. */
void ledger_finish(struct ledger *ledger);
