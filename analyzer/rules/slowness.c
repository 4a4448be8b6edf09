/* Rules on work that is done, but late: queue-backlog, slow-present, fence-polling. */
#include <inttypes.h>

#include "analyzer/rules/rules.h"

/* A share of fewer samples means little. */
#define SAMPLES_MIN 50

static struct meter *queue_meter(const struct rule_run *run, const struct command *command)
{
	return rule_meter(run, (struct subject){ command->device, { command->queue }, "" });
}

enum {
	BACKLOG_DEPTH,
	BACKLOG_FOR
};
enum {
	DEEP_NS
};
enum {
	UNCONFIRMED_NS,
	REPORTED_NS
};

static uint64_t deep_ns(const struct rule_run *run, const struct gpu_step *step)
{
	if (step->depth_before < run->setting[BACKLOG_DEPTH])
		return 0;
	return excess(run->now_ns,
		      MAX(step->previous_event_ns, timeline_trusted_ns(&run->trackers->timeline)));
}

/* Adds the time that the queue was deep before this event, for the next reply to confirm. */
static void backlog_queued(const struct rule_run *run, const struct gpu_step *step)
{
	if (deep_ns(run, step))
		queue_meter(run, &step->command)->state[UNCONFIRMED_NS] += deep_ns(run, step);
}

/* Time at depth counts once a reply shows that the host was working, not stalled. */
static void backlog_replied(const struct rule_run *run, const struct gpu_step *step)
{
	const struct command *command = &step->command;
	struct occurrence occurrence = { .side = SIDE_GUEST };
	struct meter *meter;
	uint64_t length_ns;
	uint32_t owned;

	if (step->depth_before < run->setting[BACKLOG_DEPTH])
		return;
	meter = queue_meter(run, command);
	length_ns = meter->state[UNCONFIRMED_NS] + deep_ns(run, step);
	meter->state[UNCONFIRMED_NS] = 0;
	if (!step->paired ||
	    length_ns >= run->rules->config.settings[RULE_HOST_STALL][STALL_AFTER] ||
	    rule_is_active(run, RULE_HOST_STALL, command->device))
		return;
	/* Commands also pile up while their replies wait for a CPU, and that is guest-delay. */
	meter_add(meter, DEEP_NS, excess(length_ns, known_or_zero(command->split.worker_ns)));
	/* Finding the culprit takes a walk of the queue, which must not be done for every reply. */
	if (meter->sum[DEEP_NS] < run->setting[BACKLOG_FOR] ||
	    run->now_ns < meter->state[REPORTED_NS] + RULES_TICK_NS)
		return;
	meter->state[REPORTED_NS] = run->now_ns;
	occurrence.task = pairing_main_owner(&step->queue->pairing, &owned);
	occurrence.subject = rule_subject(command->device, &occurrence.task);
	occurrence.weight = (double)meter->sum[DEEP_NS];
	occurrence_note(&occurrence, "deep_ns", meter->sum[DEEP_NS]);
	occurrence_note(&occurrence, "in_flight", step->depth_before);
	occurrence_note(&occurrence, "from_task", owned);
	rule_report(run, &occurrence,
		    "%s queues work faster than the host does it: virtio%d's %s queue held %" PRIu64
		    " or more commands for %s within %d s",
		    rule_name(&occurrence.task).s, command->device, gpu_queue_name(command->queue),
		    run->setting[BACKLOG_DEPTH], text_duration(meter->sum[DEEP_NS]).s,
		    METER_SECONDS);
}

const struct rule rule_queue_backlog = {
	.name = "queue-backlog",
	.severity = SEVERITY_WARNING,
	.summary = "Commands pile up while replies keep arriving.",
	.advice = "Every other client, the compositor included, waits behind these commands. Have "
		  "that process wait for its work, or upload less.",
	.settings = { [BACKLOG_DEPTH] = { "depth", SETTING_COUNT, 16 },
		      [BACKLOG_FOR] = { "for", SETTING_NS, NS_PER_S } },
	.nature = RULE_PATTERN,
	.queued = backlog_queued,
	.replied = backlog_replied,
};

enum {
	PRESENT_FRAME,
	PRESENT_SHARE
};
enum {
	FLUSHES,
	SLOW_FLUSHES,
	IN_STEP_FLUSHES
};

#define IN_STEP_NS (2 * NS_PER_MS)

static void report_slow_present(const struct rule_run *run, const struct command *command,
				const struct meter *meter)
{
	struct occurrence occurrence = rule_occurrence_of(command);
	char behind[192] = "";

	occurrence.side = SIDE_HOST;
	occurrence.weight = (double)meter->sum[SLOW_FLUSHES];
	occurrence_note(&occurrence, "slow", meter->sum[SLOW_FLUSHES]);
	occurrence_note(&occurrence, "flushes", meter->sum[FLUSHES]);
	occurrence_note(&occurrence, "host_ns", command->split.host_ns);
	if (2 * meter->sum[IN_STEP_FLUSHES] > meter->sum[SLOW_FLUSHES])
		occurrence.advice =
			"The delays are whole frames, so the host viewer's vsync may be holding "
			"the queue. Try vblank_mode=0 for it, or another display back end.";
	if (command->behind.type)
		snprintf(behind, sizeof(behind), ", behind %s from %s",
			 gpu_command_name(command->behind.type).s,
			 rule_name(&command->behind.owner).s);
	rule_report(run, &occurrence,
		    "The host held %" PRIu64 " of %" PRIu64
		    " flushes on virtio%d for over %s; one took %s%s",
		    meter->sum[SLOW_FLUSHES], meter->sum[FLUSHES], command->device,
		    text_duration(run->setting[PRESENT_FRAME]).s,
		    text_duration(command->split.host_ns).s, behind);
}

static void present_replied(const struct rule_run *run, const struct gpu_step *step)
{
	const struct command *command = &step->command;
	uint64_t frame_ns = run->setting[PRESENT_FRAME];
	struct meter *meter;

	if (command->type != GPU_RESOURCE_FLUSH ||
	    rule_disrupted(run, command->device, command->queued_ns))
		return;
	meter = queue_meter(run, command);
	meter_add(meter, FLUSHES, 1);
	if (command->split.host_ns <= frame_ns ||
	    rule_is_active(run, RULE_QUEUE_BACKLOG, command->device))
		return;
	meter_add(meter, SLOW_FLUSHES, 1);
	meter_add(meter, IN_STEP_FLUSHES,
		  (command->split.host_ns + IN_STEP_NS) % frame_ns <= 2 * IN_STEP_NS);
	/* At a few frames a second there are never enough samples, but then most are slow. */
	if (100 * meter->sum[SLOW_FLUSHES] >
	    run->setting[PRESENT_SHARE] * MAX(meter->sum[FLUSHES], 2 * SAMPLES_MIN))
		report_slow_present(run, command, meter);
}

const struct rule rule_slow_present = {
	.name = "slow-present",
	.severity = SEVERITY_WARNING,
	.summary = "The host often takes longer than a frame over a flush.",
	.advice = "Look at the host's display path and at its load. If another command is named, "
		  "the flushes are waiting behind that work.",
	.settings = { [PRESENT_FRAME] = { "frame", SETTING_NS, RULE_FRAME_NS },
		      [PRESENT_SHARE] = { "share", SETTING_PERCENT, 5 } },
	.nature = RULE_PATTERN,
	.replied = present_replied,
};

enum {
	POLLING_SHARE
};
enum {
	UNFENCED,
	FENCED,
	UNFENCED_NEAR,
	FENCED_NEAR
};

#define POLL_LOW_NS (9 * NS_PER_MS)
#define POLL_HIGH_NS (12 * NS_PER_MS)
#define POLL_CONTRAST 3

static void polling_replied(const struct rule_run *run, const struct gpu_step *step)
{
	const struct command *command = &step->command;
	bool near = command->latency_ns >= POLL_LOW_NS && command->latency_ns <= POLL_HIGH_NS;
	struct occurrence occurrence = { .subject.device = command->device, .side = SIDE_HOST };
	bool fenced = command_is_fenced(command);
	double share, unfenced_share;
	struct meter *meter;

	if (!step->paired || command->queue != GPU_CONTROL ||
	    rule_disrupted(run, command->device, command->queued_ns))
		return;
	meter = queue_meter(run, command);
	meter_add(meter, fenced ? FENCED : UNFENCED, 1);
	meter_add(meter, fenced ? FENCED_NEAR : UNFENCED_NEAR, near);
	if (!fenced || !near || meter->sum[FENCED] < SAMPLES_MIN)
		return;
	share = (double)meter->sum[FENCED_NEAR] / (double)meter->sum[FENCED];
	unfenced_share = (double)meter->sum[UNFENCED_NEAR] / (double)MAX(meter->sum[UNFENCED], 1);
	if (100 * share < (double)run->setting[POLLING_SHARE] ||
	    share < POLL_CONTRAST * unfenced_share)
		return;
	occurrence.weight = (double)meter->sum[FENCED];
	occurrence_note(&occurrence, "fenced", meter->sum[FENCED]);
	occurrence_note(&occurrence, "fenced_share", share);
	occurrence_note(&occurrence, "unfenced_share", unfenced_share);
	rule_report(run, &occurrence,
		    "%.0f%% of fenced replies on virtio%d take 9 to 12 ms, against %.0f%% of the "
		    "others: this looks like QEMU's 10 ms fence timer",
		    100 * share, command->device, 100 * unfenced_share);
}

const struct rule rule_fence_polling = {
	.name = "fence-polling",
	.severity = SEVERITY_ADVICE,
	.summary = "Fenced replies bunch at 10 ms, as when the host polls for fences.",
	.advice = "Asynchronous fences need a recent QEMU, an EGL display and virglrenderer 1.1.2 "
		  "or later. Without them, rates above 60 frames a second are hard to reach.",
	.settings = { [POLLING_SHARE] = { "share", SETTING_PERCENT, 10 } },
	.nature = RULE_PATTERN,
	.replied = polling_replied,
};
