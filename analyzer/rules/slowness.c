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

/* Fences that may be parked are no load. */
static bool was_deep(const struct rule_run *run, const struct gpu_update *update)
{
	return excess(update->depth_before, update->parked_before) >= run->setting[BACKLOG_DEPTH];
}

static uint64_t deep_ns(const struct rule_run *run, const struct gpu_update *update)
{
	uint64_t trusted_ns = rule_trusted_ns(run);

	if (!was_deep(run, update) || !update->was_trusted)
		return 0;
	return excess(run->now_ns, MAX(update->previous_event_ns, trusted_ns));
}

/* Adds the time that the queue was deep before this event, for the next reply to confirm. */
static void backlog_queued(const struct rule_run *run, const struct gpu_update *update)
{
	if (deep_ns(run, update))
		queue_meter(run, &update->command)->state[UNCONFIRMED_NS] += deep_ns(run, update);
}

/* Time at depth counts once a reply shows that the host was working, not stalled. */
static void backlog_replied(const struct rule_run *run, const struct gpu_update *update)
{
	const struct command *command = &update->command;
	struct occurrence occurrence = { .side = SIDE_GUEST };
	struct meter *meter;
	uint64_t length_ns;
	uint32_t owned;

	if (!was_deep(run, update))
		return;
	meter = queue_meter(run, command);
	length_ns = meter->state[UNCONFIRMED_NS] + deep_ns(run, update);
	meter->state[UNCONFIRMED_NS] = 0;
	if (!update->paired ||
	    length_ns >= run->rules->config.settings[RULE_HOST_STALL][STALL_AFTER] ||
	    rule_is_active(run, RULE_HOST_STALL, command->device) ||
	    rule_is_active(run, RULE_GUEST_STALL, command->device))
		return;
	/* Commands also pile up while their replies wait for a CPU, and that is guest-delay. */
	meter_add(meter, DEEP_NS, excess(length_ns, known_or_zero(command->split.worker_ns)));
	/* Finding the culprit takes a walk of the queue, which must not be done for every reply. */
	if (meter->sum[DEEP_NS] < run->setting[BACKLOG_FOR] ||
	    run->now_ns < meter->state[REPORTED_NS] + RULES_TICK_NS)
		return;
	meter->state[REPORTED_NS] = run->now_ns;
	occurrence.task = pairing_main_owner(&update->queue->pairing, &owned);
	occurrence.subject = rule_subject(command->device, &occurrence.task);
	occurrence.weight = (double)meter->sum[DEEP_NS];
	occurrence_note(&occurrence, "deep_ns", meter->sum[DEEP_NS]);
	occurrence_note(&occurrence, "in_flight", update->depth_before);
	occurrence_note(&occurrence, "from_task", owned);
	rule_report(run, &occurrence,
		    "%s queued work faster than the host could do it\n"
		    "virtio%d's %s queue held %" PRIu64 " or more commands for %s out of %s.",
		    who_name(&occurrence.task).s, command->device, gpu_queue_name(command->queue),
		    run->setting[BACKLOG_DEPTH], text_duration(meter->sum[DEEP_NS]).s,
		    rule_meter_span(run).s);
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
	.needs = NEED_GPU,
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
	IN_STEP_FLUSHES,
	UNSPLIT_FLUSHES /* slow ones whose wait in the guest is unknown */
};
enum {
	FIRST_SLOW_NS,
	HITCH_END_NS,
	LONGEST_NS
};

#define IN_STEP_NS (2 * NS_PER_MS)

static void report_slow_present(const struct rule_run *run, const struct command *command,
				const struct meter *meter, uint64_t frame_ns)
{
	bool split = 2 * meter->sum[UNSPLIT_FLUSHES] < meter->sum[SLOW_FLUSHES];
	struct occurrence occurrence = rule_occurrence_of(command);
	char behind[224] = "";

	occurrence.side = split ? SIDE_HOST : SIDE_UNKNOWN;
	occurrence.since_ns = meter->state[FIRST_SLOW_NS];
	occurrence.minor = !rule_frames_suffered(run, CAUSE_HOST, occurrence.since_ns);
	occurrence.weight = (double)meter->sum[SLOW_FLUSHES];
	occurrence_note(&occurrence, "slow", meter->sum[SLOW_FLUSHES]);
	occurrence_note(&occurrence, "flushes", meter->sum[FLUSHES]);
	occurrence_note(&occurrence, "host_ns", command->split.host_ns);
	if (!split)
		occurrence.advice = "A slow host and a busy guest look alike in this trace. Record "
				    "sched_switch and sched_waking too, to tell them apart.";
	else if (2 * meter->sum[IN_STEP_FLUSHES] > meter->sum[SLOW_FLUSHES])
		occurrence.advice =
			"The delays are whole frames, so the host viewer's vsync may be holding "
			"the queue. Try vblank_mode=0 for it, or another display back end.";
	if (split && command->behind.type)
		snprintf(behind, sizeof(behind), " The last one waited behind %s from %s.",
			 gpu_command_name(command->behind.type).s,
			 who_name(&command->behind.owner).s);
	rule_report(run, &occurrence,
		    "%s %" PRIu64 " of %" PRIu64 " frames (up to %s)\n"
		    "Their flushes on virtio%d took over %s.%s",
		    split ? "The host was slow to show" : "The reply was late for",
		    meter->sum[SLOW_FLUSHES], meter->sum[FLUSHES],
		    text_duration(meter->state[LONGEST_NS]).s, command->device,
		    text_duration(frame_ns).s, behind);
}

/* One period of the guest's own mode, unless it is unknown or the user has said otherwise. */
static uint64_t frame_period_ns(const struct rule_run *run, const struct gpu_update *flush)
{
	const struct frames *frames = &flush->device->frames;
	uint32_t refresh_mhz = frames_refresh_mhz(
		frames, &frames->scanouts[flush->is_frame ? flush->command.scanout : 0]);

	if (!refresh_mhz || rule_setting_given(run, PRESENT_FRAME))
		return run->setting[PRESENT_FRAME];
	return MAX(1000 * NS_PER_S / refresh_mhz, 1);
}

/* Slow flushes in a row are a low frame rate, which has its own finding. */
static bool is_low_frame_rate(const struct rule_run *run, const struct command *flush)
{
	const struct frame_stream *display =
		streams_of_scanout(&run->hitches->streams, flush->device, flush->scanout);

	return flush->scanout >= 0 && display && display->account->slowness > 1 &&
	       flush->split.host_ns > run->hitches->config.slow_ns &&
	       run->rules->config.enabled[RULE_LOW_FRAME_RATE];
}

static void present_replied(const struct rule_run *run, const struct gpu_update *update)
{
	const struct command *command = &update->command;
	struct meter *meter;
	uint64_t frame_ns;

	if (command->type != GPU_RESOURCE_FLUSH ||
	    rule_disrupted(run, command->device, command->queued_ns))
		return;
	frame_ns = frame_period_ns(run, update);
	meter = queue_meter(run, command);
	meter_add(meter, FLUSHES, 1);
	if (command->split.host_ns <= frame_ns || is_low_frame_rate(run, command) ||
	    rule_is_active(run, RULE_QUEUE_BACKLOG, command->device))
		return;
	/* The flushes that pile up during one hitch are one delay. */
	if (command->queued_ns < meter->state[HITCH_END_NS])
		return;
	if (command->split.host_ns >= run->rules->config.settings[RULE_HITCH][HITCH_MIN])
		meter->state[HITCH_END_NS] = run->now_ns;
	if (!meter->sum[SLOW_FLUSHES]) {
		meter->state[FIRST_SLOW_NS] = command->queued_ns;
		meter->state[LONGEST_NS] = 0;
	}
	meter->state[LONGEST_NS] = MAX(meter->state[LONGEST_NS], command->split.host_ns);
	meter_add(meter, SLOW_FLUSHES, 1);
	meter_add(meter, UNSPLIT_FLUSHES, command->split.worker_ns == UNKNOWN);
	/* The host's screen need not refresh at the guest's rate. */
	meter_add(meter, IN_STEP_FLUSHES,
		  (command->split.host_ns + IN_STEP_NS) % run->setting[PRESENT_FRAME] <=
			  2 * IN_STEP_NS);
	/* At a few frames a second there are never enough samples, but then most are slow. */
	if (100 * meter->sum[SLOW_FLUSHES] >
	    run->setting[PRESENT_SHARE] * MAX(meter->sum[FLUSHES], 2 * SAMPLES_MIN))
		report_slow_present(run, command, meter, frame_ns);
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
	.needs = NEED_GPU,
	.replied = present_replied,
};

enum {
	POLLING_SHARE
};
/* Latencies fall in bands of 3 ms. The timer's own band is from 9 to 12 ms. */
#define BAND_NS (3 * NS_PER_MS)
enum {
	BAND_PROMPT,
	BAND_BELOW = 2,
	BAND_TIMER,
	BAND_ABOVE,
	BAND_REST,
	BANDS
};

#define POLL_CONTRAST 3
/* At 30 frames a second or fewer, 10 ms is under a third of a frame. */
#define SPARE_PACE_NS (32 * NS_PER_MS)
/* Chance alone can give one band a few more than twice another's count. */
#define PEAK_MARGIN 8

static uint64_t count_all(const struct meter *meter)
{
	uint64_t count = 0;

	for (int band = 0; band < BANDS; band++)
		count += meter->sum[band];
	return count;
}

/*
 * The timer is the longest that a finished fence waits, so few take longer. QEMU also polls at each
 * kick, which can fill the band below; but then the work itself is short, and many are prompt.
 */
static bool has_peak(const uint64_t *bands)
{
	uint64_t timer = bands[BAND_TIMER];

	return timer >= 2 * bands[BAND_ABOVE] + PEAK_MARGIN &&
	       (timer >= 2 * bands[BAND_BELOW] + PEAK_MARGIN ||
		2 * bands[BAND_PROMPT] >= 3 * timer + PEAK_MARGIN);
}

/* A program whose frames are far apart would gain nothing from prompt fences. */
static bool has_time_to_spare(const struct rule_run *run, const struct command *command)
{
	const struct frame_stream *stream =
		streams_of_process(&run->hitches->streams, command->owner.id);

	return stream && known_or_zero(stream_pace_ns(stream)) > SPARE_PACE_NS;
}

static void polling_replied(const struct rule_run *run, const struct gpu_update *update)
{
	const struct command *command = &update->command;
	unsigned int band = (unsigned int)MIN(command->latency_ns / BAND_NS, BAND_REST);
	struct occurrence occurrence = { .subject.device = command->device, .side = SIDE_HOST };
	struct meter *fenced, *unfenced;
	double share, unfenced_share;
	uint64_t count;

	if (!update->paired || command->queue != GPU_CONTROL || command_is_parked(command) ||
	    rule_disrupted(run, command->device, command->queued_ns))
		return;
	unfenced = rule_meter(run, (struct subject){ command->device, { false }, "" });
	if (!command_is_fenced(command)) {
		meter_add(unfenced, band, 1);
		return;
	}
	fenced = rule_meter(run, (struct subject){ command->device, { true }, "" });
	meter_add(fenced, band, 1);
	count = count_all(fenced);
	if (band != BAND_TIMER || count < SAMPLES_MIN || !has_peak(fenced->sum) ||
	    has_time_to_spare(run, command))
		return;
	share = (double)fenced->sum[BAND_TIMER] / (double)count;
	unfenced_share = (double)unfenced->sum[BAND_TIMER] / (double)MAX(count_all(unfenced), 1);
	if (100 * share < (double)run->setting[POLLING_SHARE] ||
	    share < POLL_CONTRAST * unfenced_share)
		return;
	occurrence.weight = (double)count;
	occurrence_note(&occurrence, "fenced", count);
	occurrence_note(&occurrence, "fenced_share", share);
	occurrence_note(&occurrence, "unfenced_share", unfenced_share);
	rule_report(run, &occurrence,
		    "The host seems to look for finished GPU work only every 10 ms\n"
		    "%.0f%% of fenced replies on virtio%d took 9 to 12 ms, against %.0f%% of the "
		    "others. QEMU's fence timer does this.",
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
	.needs = NEED_GPU,
	.replied = polling_replied,
};
