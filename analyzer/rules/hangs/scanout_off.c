#include <inttypes.h>

#include "analyzer/rules/rule.h"

/* A program that blanks the screen may still finish a frame or two. */
#define FLUSHES_MIN 5

enum {
	OFF_FOR
};
enum {
	FIRST_FLUSH_NS,
	LAST_FLUSH_NS,
	FLUSHES
};

/*
 * A scanout that is off, if no other can be showing @resource. Scanout 0 may have been set up
 * before the trace began, so it must have been seen.
 */
static const struct scanout *find_dark_scanout(const struct frames *frames, uint32_t resource)
{
	const struct scanout *off = NULL;
	bool first_seen = false;

	for (const struct scanout *at = frames->scanouts; at < frames->scanouts + frames->count;
	     at++) {
		if (!at->resource_known || at->resource == resource)
			return NULL;
		if (!at->resource && (!off || at->id < off->id))
			off = at;
		first_seen |= !at->id;
	}
	return first_seen ? off : NULL;
}

static uint64_t *state_of(const struct rule_run *run, int32_t device, const struct scanout *scanout)
{
	return rule_meter(run, (struct subject){ device, { (uint32_t)scanout->id }, "" })->state;
}

static void check_flush(const struct rule_run *run, const struct gpu_update *update)
{
	const struct command *command = &update->command;
	const struct scanout *off;
	struct occurrence occurrence;
	uint64_t *state, length_ns;

	if (command->type != GPU_RESOURCE_FLUSH || !command->resource)
		return;
	off = find_dark_scanout(&update->device->frames, command->resource);
	if (!off)
		return;
	state = state_of(run, command->device, off);
	if (run->now_ns - state[LAST_FLUSH_NS] > run->setting[OFF_FOR] || !state[FLUSHES]) {
		state[FIRST_FLUSH_NS] = run->now_ns;
		state[FLUSHES] = 0;
	}
	state[LAST_FLUSH_NS] = run->now_ns;
	length_ns = run->now_ns - state[FIRST_FLUSH_NS];
	if (++state[FLUSHES] < FLUSHES_MIN || length_ns < run->setting[OFF_FOR])
		return;
	occurrence = rule_occurrence_of(command);
	occurrence.subject.number[0] = (uint32_t)off->id;
	occurrence.since_ns = state[FIRST_FLUSH_NS];
	occurrence.weight = (double)length_ns;
	occurrence.side = SIDE_GUEST;
	occurrence_note(&occurrence, "scanout", off->id);
	occurrence_note(&occurrence, "flushes", state[FLUSHES]);
	occurrence_note(&occurrence, "off_ns", length_ns);
	rule_report(run, &occurrence,
		    "Scanout %d of virtio%d was off for %s while %s went on drawing\n"
		    "The guest turned that display off, and then flushed %" PRIu64
		    " frames that no display shows.",
		    off->id, command->device, text_duration(length_ns).s,
		    who_name(&command->owner).s, state[FLUSHES]);
}

/* Whatever was flushed unseen before a scanout is set again has nothing to do with what follows. */
static void off_queued(const struct rule_run *run, const struct gpu_update *update)
{
	const struct frames *frames = &update->device->frames;

	check_flush(run, update);
	for (unsigned int i = 0; gpu_sets_scanout(update->command.type) && i < frames->count; i++)
		if (frames->scanouts[i].resource)
			state_of(run, update->command.device, &frames->scanouts[i])[FLUSHES] = 0;
}

const struct rule rule_scanout_off = {
	.name = "scanout-off",
	.severity = SEVERITY_WARNING,
	.summary = "A display is off while its owner goes on drawing.",
	.advice = "Switch to another virtual terminal and back, or set the mode again. If this "
		  "follows screen blanking, the guest's driver did not restore the scanout: try a "
		  "newer kernel.",
	.settings = { [OFF_FOR] = { "for", SETTING_NS, 2 * NS_PER_S } },
	.nature = RULE_PATTERN,
	.needs = NEED_COMMANDS | NEED_BODIES,
	.queued = off_queued,
};
