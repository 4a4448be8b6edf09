/* Rules on spans of time with no events: vm-pause, events-lost. */
#include <inttypes.h>
#include <stdio.h>

#include "analyzer/host/describe.h"
#include "analyzer/rules/rule.h"

static void report_pause(const struct rule_run *run, uint64_t length_ns)
{
	struct occurrence occurrence = { .subject.device = -1,
					 .since_ns =
						 run->trackers->timeline.pause_end_ns - length_ns,
					 .weight = (double)length_ns,
					 .side = SIDE_HOST,
					 .evidence = { { "pause_ns", (double)length_ns } } };
	struct finding *finding = rule_report(
		run, &occurrence,
		"The whole VM stood still for %s\nNo CPU ran, though there was work for one%s.",
		text_duration(length_ns).s,
		host_describe_time(run->trackers->gpu.host_trace, occurrence.since_ns,
				   occurrence.since_ns + length_ns)
			.s);

	finding->frozen_ns += length_ns;
	if (finding->count > 1)
		snprintf(finding->worst.message, sizeof(finding->worst.message),
			 "The whole VM stood still %" PRIu64 " times, for up to %s", finding->count,
			 text_duration((uint64_t)finding->worst.occurrence.weight).s);
}

const struct rule rule_vm_pause = {
	.name = "vm-pause",
	.severity = SEVERITY_WARNING,
	.summary = "No CPU of the guest runs, though there is work for one.",
	.advice = "The host stopped the VM. Look there for swapping, a shortage of CPU, or a "
		  "VMM thread that blocked on the display or the renderer while holding the VMM's "
		  "main lock.",
	.settings = { [PAUSE_AFTER] = { "after", SETTING_NS, NS_PER_S },
		      [PAUSE_LATE] = { "late", SETTING_NS, 500 * NS_PER_MS },
		      [PAUSE_MIN] = { "min", SETTING_NS, 100 * NS_PER_MS } },
	.nature = RULE_INCIDENT,
	.needs = NEED_SWITCHES,
	.or_needs = NEED_HEARTBEAT,
	.paused = report_pause,
};

static void report_loss(const struct rule_run *run, const struct event *event)
{
	const struct timeline *timeline = &run->trackers->timeline;
	uint64_t lost = timeline_lost_events(timeline);
	struct occurrence occurrence = { .subject.device = -1, .weight = (double)lost };

	if (event->kind == EVENT_GAP) {
		occurrence.subject.number[0] = 1;
		occurrence.advice =
			"Nothing is known of that time, and nothing was measured across it. If "
			"another tool resets tracing, keep it away from vgpumon's instance.";
		occurrence_note(&occurrence, "gap_ns",
				excess(event->span.until_ns, event->time_ns));
		rule_report(run, &occurrence, "An unknown number of events was missed: %s",
			    text_name(event->span.reason).s);
	} else if (lost) {
		occurrence_note(&occurrence, "lost_events", lost);
		rule_report(run, &occurrence,
			    "%" PRIu64 " events were lost before they could be read", lost);
	} else {
		rule_report(run, &occurrence, "An unknown number of events was lost");
	}
}

const struct rule rule_events_lost = {
	.name = "events-lost",
	.severity = SEVERITY_WARNING,
	.summary = "Events were lost, so part of the time was not seen.",
	.advice = "Counts are too low, and nothing was measured across the loss. Use larger "
		  "buffers (--buffer; trace-cmd -b), or --no-sched.",
	.nature = RULE_PATTERN,
	.outright = true,
	.lost = report_loss,
};
