/* The state of a live run. It belongs to the main thread, which drains the trace buffers. */
#pragma once

#include <sys/utsname.h>

#include "cli/flight/flight.h"
#include "cli/live/announcer.h"
#include "cli/live/child.h"
#include "cli/live/console.h"
#include "cli/live/profiler.h"
#include "cli/live/publisher.h"
#include "cli/live/recorder.h"
#include "cli/live/self.h"
#include "cli/session.h"

struct monitor {
	const struct options *options;
	struct utsname system;
	struct live *live;
	struct session session;
	struct child child;
	struct self self;
	struct profiler profiler;

	struct screen *screen; /* or NULL */
	struct console console;
	struct announcer announcer;
	struct publisher publisher;
	struct recorder *recorder; /* or NULL */
	struct flight flight; /* all zeros if there is none */

	uint64_t start_ns, flushed_ns;
	uint64_t snapshot_asked_ns; /* when the latest unanswered SIGUSR1 came, or 0 */
	uint64_t skipped_reports;
	unsigned int stalls; /* host-stall findings that are active */
	bool has_news; /* a finding began or ended since the last report */
	bool screen_is_stale, signalled, failed;
};

/* Drains and analyses. Returns the time up to which the analysis is complete. */
uint64_t monitor_round(struct monitor *monitor, const struct live_wake *wake);
/* After the last round: waits for the stacks that are on their way, and analyses them. */
void monitor_await_stacks(struct monitor *monitor);
json_t *monitor_snapshot(struct monitor *monitor, struct snapshot_detail detail);
