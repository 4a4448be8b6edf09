#include "cli/live/monitor.h"

#include "shared/clock.h"

#define FLUSH_EVERY_NS (900 * NS_PER_MS)

static void analyse(struct monitor *monitor)
{
	struct event events[SESSION_BATCH];
	size_t count;

	while ((count = live_read(monitor->live, events, ARRAY_SIZE(events)))) {
		profiler_note(&monitor->profiler, events, count);
		session_feed(&monitor->session, events, count);
	}
}

void monitor_await_stacks(struct monitor *monitor)
{
	profiler_wait(&monitor->profiler);
	analyse(monitor);
}

uint64_t monitor_round(struct monitor *monitor, const struct live_wake *wake)
{
	uint64_t due_ns = MIN(wake->due_ns, clock_now_ns());
	uint64_t complete_ns;

	profiler_add_facts(&monitor->profiler);
	complete_ns = live_begin_round(monitor->live, wake);
	analyse(monitor);
	profiler_end_round(&monitor->profiler);
	if (monitor->announcer.count &&
	    !profiler_is_worth_waiting(&monitor->profiler, monitor->announcer.since_ns))
		announcer_flush(&monitor->announcer, &monitor->session.analysis->rules);
	session_flush(&monitor->session);
	/* A flush rewrites the file's index, so do it seldom, unless the guest may be hanging. */
	if (monitor->recorder &&
	    (monitor->has_news || complete_ns >= monitor->flushed_ns + FLUSH_EVERY_NS)) {
		recorder_flush(monitor->recorder, monitor->has_news);
		monitor->flushed_ns = complete_ns;
	}
	self_note_round(&monitor->self, due_ns, clock_now_ns());
	return complete_ns;
}

json_t *monitor_snapshot(struct monitor *monitor, struct snapshot_detail detail)
{
	struct merge_counters merge = live_health(monitor->live).merge;
	uint64_t dropped = monitor->skipped_reports + console_dropped(&monitor->console) +
			   monitor->session.commands.dropped_chunks +
			   monitor->session.trace.dropped_chunks +
			   (monitor->recorder ? recorder_dropped_batches(monitor->recorder) : 0);
	struct snapshot_source source = {
		.live = true,
		.complete = true,
		.failure = monitor->child.failure[0] ? monitor->child.failure : NULL,
		.kernel = monitor->system.release,
		.late_events = merge.late_events,
		.skipped_events = merge.bad_records,
		.pages = merge.pages,
		.bad_pages = merge.bad_pages,
		.self = self_describe(&monitor->self, monitor->live, dropped)
	};

	return snapshot_build(monitor->session.analysis, &source, detail);
}
