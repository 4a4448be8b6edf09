/* Rules on needless work: resource-leak, resource-churn, sync-readback, unpaced-frames. */
#include <inttypes.h>

#include "analyzer/rules/rules.h"

static struct meter *process_meter(const struct rule_run *run, int32_t device,
				   const struct who *who)
{
	return rule_meter(run, (struct subject){ device, { (uint32_t)who->id, who->serial }, "" });
}

static struct occurrence process_occurrence(const struct command *command, const struct who *who,
					    double weight)
{
	return (struct occurrence){ .subject = rule_subject(command->device, who),
				    .weight = weight,
				    .side = SIDE_GUEST,
				    .command = command->type,
				    .task = *who };
}

enum {
	LEAK_COUNT,
	LEAK_FOR
};
enum {
	RISING_SINCE_NS,
	LAST_HIGH_NS,
	HELD,
	MOST_HELD
};

/* Loading a level also climbs, but then it stops. */
#define LEAK_PLATEAU_NS (10 * NS_PER_S)

static void leak_released(const struct rule_run *run, const struct command *command)
{
	struct meter *meter;

	if (command->creator.id) {
		meter = process_meter(run, command->device, &command->creator);
		meter->state[HELD] = excess(meter->state[HELD], 1);
		return;
	}
	/* Its creator is unknown. Credit everyone, so that replacing old resources is no leak. */
	for (meter = run->rules->meters; meter; meter = meter->hh.next)
		if (meter->key.rule == run->id && meter->key.subject.device == command->device)
			meter->state[HELD] = excess(meter->state[HELD], 1);
}

static void leak_queued(const struct rule_run *run, const struct gpu_update *update)
{
	const struct command *command = &update->command;
	struct occurrence occurrence;
	struct meter *meter;
	uint64_t *state;

	if (command->type == GPU_RESOURCE_UNREF)
		leak_released(run, command);
	if (!gpu_creates_resource(command->type))
		return;
	/* Without the probe nobody knows whose resource a release frees, so all count as one. */
	meter = process_meter(run, command->device,
			      command->resource ? &command->owner : &(struct who){ 0 });
	state = meter->state;
	/* Others come and go while one leaks, so small falls do not break the climb. */
	if (!state[LAST_HIGH_NS] || run->now_ns - state[LAST_HIGH_NS] > LEAK_PLATEAU_NS ||
	    state[HELD] < state[MOST_HELD] / 2 ||
	    !timeline_recorded_since(&run->trackers->timeline, NEED_COMMANDS,
				     state[RISING_SINCE_NS])) {
		state[RISING_SINCE_NS] = run->now_ns;
		state[HELD] = state[MOST_HELD] = 0;
		meter->who = command->owner;
	}
	/* If several processes share this meter, there is no telling which of them leaks. */
	if (meter->who.id != command->owner.id)
		meter->who = (struct who){ 0 };
	if (++state[HELD] <= state[MOST_HELD])
		return;
	state[MOST_HELD] = state[HELD];
	state[LAST_HIGH_NS] = run->now_ns;
	if (state[HELD] < run->setting[LEAK_COUNT] ||
	    run->now_ns - state[RISING_SINCE_NS] < run->setting[LEAK_FOR])
		return;
	occurrence = process_occurrence(command, &meter->who, (double)state[HELD]);
	occurrence.since_ns = state[RISING_SINCE_NS];
	occurrence_note(&occurrence, "resources", state[HELD]);
	occurrence_note(&occurrence, "rising_ns", run->now_ns - state[RISING_SINCE_NS]);
	rule_report(run, &occurrence,
		    "%s may be leaking GPU resources: it gained %" PRIu64 " in %s",
		    who_name(&meter->who).s, state[HELD],
		    text_duration(run->now_ns - state[RISING_SINCE_NS]).s);
}

const struct rule rule_resource_leak = {
	.name = "resource-leak",
	.severity = SEVERITY_WARNING,
	.per_process = true,
	.summary = "A process's live resources rise, and keep rising.",
	.advice = "Each one holds host memory. Watch the VMM's size, restart that process to "
		  "confirm it, and try another release of it or of Mesa.",
	.settings = { [LEAK_COUNT] = { "count", SETTING_COUNT, 1000 },
		      [LEAK_FOR] = { "for", SETTING_NS, 60 * NS_PER_S } },
	.nature = RULE_PATTERN,
	.needs = NEED_COMMANDS,
	.queued = leak_queued,
};

/* The mean rate of sum 0 in the last whole @seconds, if each was above @least_rate; or else 0. */
static double steady_rate(const struct meter *meter, uint64_t least_rate, unsigned int seconds)
{
	uint64_t sum = 0;

	if (meter->second < seconds)
		return 0;
	for (unsigned int back = 1; back <= seconds; back++) {
		uint64_t count = meter->by_second[(meter->second - back) % METER_SECONDS][0];

		if (count <= least_rate)
			return 0;
		sum += count;
	}
	return (double)sum / seconds;
}

enum {
	CHURN_RATE
};

static void churn_queued(const struct rule_run *run, const struct gpu_update *update)
{
	const struct command *command = &update->command;
	struct occurrence occurrence;
	struct meter *meter;
	double rate;

	if (!gpu_creates_resource(command->type))
		return;
	meter = process_meter(run, command->device, &command->owner);
	meter_add(meter, 0, 1);
	rate = steady_rate(meter, run->setting[CHURN_RATE], METER_SECONDS - 1);
	if (!rate)
		return;
	occurrence = process_occurrence(command, &command->owner, rate);
	occurrence_note(&occurrence, "rate", rate);
	rule_report(run, &occurrence, "%s creates %.0f resources a second",
		    who_name(&command->owner).s, rate);
}

const struct rule rule_resource_churn = {
	.name = "resource-churn",
	.severity = SEVERITY_ADVICE,
	.per_process = true,
	.summary = "A process creates resources at a high rate, second after second.",
	.advice = "Reuse buffers. Even if each is freed, a cache on the host may keep it: watch "
		  "the VMM's memory.",
	.settings = { [CHURN_RATE] = { "rate", SETTING_COUNT, 100 } },
	.nature = RULE_PATTERN,
	.needs = NEED_COMMANDS,
	.queued = churn_queued,
};

enum {
	READBACK_RATE,
	READBACK_SHARE
};
enum {
	READBACKS,
	READBACK_NS
};

/* A screenshot is a few readbacks, however long they take. */
#define READBACKS_MIN 30

static void readback_replied(const struct rule_run *run, const struct gpu_update *update)
{
	const struct command *command = &update->command;
	struct occurrence occurrence;
	struct meter *meter;

	if (command->type != GPU_TRANSFER_FROM_HOST_3D ||
	    rule_disrupted(run, command->device, command->queued_ns))
		return;
	meter = process_meter(run, command->device, &command->owner);
	meter_add(meter, READBACKS, 1);
	meter_add(meter, READBACK_NS, command->latency_ns);
	if (meter->by_second[meter->second % METER_SECONDS][READBACKS] <=
		    run->setting[READBACK_RATE] &&
	    (meter->sum[READBACKS] < READBACKS_MIN ||
	     meter->sum[READBACK_NS] <=
		     run->setting[READBACK_SHARE] * METER_SECONDS * NS_PER_S / 100))
		return;
	occurrence = process_occurrence(command, &command->owner, (double)meter->sum[READBACKS]);
	occurrence_note(&occurrence, "readbacks", meter->sum[READBACKS]);
	occurrence_note(&occurrence, "waited_ns", meter->sum[READBACK_NS]);
	rule_report(run, &occurrence,
		    "%s read back from the host %" PRIu64 " times in %s, and waited %s for it",
		    who_name(&command->owner).s, meter->sum[READBACKS], rule_meter_span(run).s,
		    text_duration(meter->sum[READBACK_NS]).s);
}

const struct rule rule_sync_readback = {
	.name = "sync-readback",
	.severity = SEVERITY_ADVICE,
	.per_process = true,
	.summary = "A process keeps reading back from the host, a round trip each time.",
	.advice = "Avoid glReadPixels and maps of busy buffers in the frame loop, or read through "
		  "a pixel buffer a frame later. A newer Mesa waits less.",
	.settings = { [READBACK_RATE] = { "rate", SETTING_COUNT, 30 },
		      [READBACK_SHARE] = { "share", SETTING_PERCENT, 25 } },
	.nature = RULE_PATTERN,
	.needs = NEED_GPU,
	.replied = readback_replied,
};

enum {
	UNPACED_REFRESH
};

#define UNPACED_SECONDS 5

static void unpaced_replied(const struct rule_run *run, const struct gpu_update *update)
{
	const struct command *command = &update->command;
	struct occurrence occurrence;
	uint64_t refresh_hz = run->setting[UNPACED_REFRESH];
	struct meter *meter;
	double rate;

	if (!update->is_frame)
		return;
	if (update->frame.refresh_mhz >= 1000 && !rule_setting_given(run, UNPACED_REFRESH))
		refresh_hz = (update->frame.refresh_mhz + 500ULL) / 1000;
	meter = rule_meter(
		run, (struct subject){ command->device, { (uint32_t)update->frame.index }, "" });
	meter_add(meter, 0, 1);
	rate = steady_rate(meter, 2 * refresh_hz, UNPACED_SECONDS);
	if (!rate)
		return;
	occurrence = process_occurrence(command, &update->frame.owner, rate);
	occurrence_note(&occurrence, "rate", rate);
	rule_report(run, &occurrence,
		    "%s presents %.0f frames a second on virtio%d, over twice what a %" PRIu64
		    " Hz screen shows",
		    who_name(&update->frame.owner).s, rate, command->device, refresh_hz);
}

const struct rule rule_unpaced_frames = {
	.name = "unpaced-frames",
	.severity = SEVERITY_ADVICE,
	.per_process = true,
	.summary = "Frames are presented far faster than a screen shows them.",
	.advice = "Flips finish at once on this device, so nothing holds a client back. Limit its "
		  "frame rate, and check the compositor's damage tracking. For a fast screen, set "
		  "unpaced-frames.refresh.",
	.settings = { [UNPACED_REFRESH] = { "refresh", SETTING_COUNT, 60 } },
	.nature = RULE_PATTERN,
	.needs = NEED_GPU,
	.replied = unpaced_replied,
};
