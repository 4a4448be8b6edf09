#include "analyzer/rules/silence.h"

enum {
	OVERDUE_AFTER
};

static void check_overdue(const struct rule_run *run, const struct pairing *pairing,
			  const struct command *command)
{
	/* Time inside a stall or a pause is reported by those rules. */
	uint64_t since_ns = MAX(command->queued_ns, rule_disrupted_until_ns(run, command->device));
	uint64_t open_ns = excess(run->now_ns, since_ns);
	struct occurrence occurrence;

	/* Unless a later command has overtaken it, it is only waiting its turn. */
	if (open_ns < run->setting[OVERDUE_AFTER] || pairing->newest_answered_ns <= since_ns)
		return;
	occurrence = rule_occurrence_of(command);
	occurrence.minor = command_may_linger(command);
	occurrence.subject = rule_subject(command->device, &command->owner);
	occurrence.subject.number[0] = occurrence.minor;
	occurrence.since_ns = since_ns;
	occurrence.weight = (double)open_ns;
	occurrence.side = SIDE_HOST;
	occurrence_note(&occurrence, "open_ns", open_ns);
	occurrence_note(&occurrence, "fence", command->fence_id);
	occurrence_note(&occurrence, "context", command->context);
	rule_report(run, &occurrence,
		    "A fenced %s from %s, in context %u, stayed open for %s while later commands "
		    "were answered%s",
		    gpu_command_name(command->type).s, rule_name(&command->owner).s,
		    command->context, text_duration(open_ns).s,
		    occurrence.minor ? "; on a context's own ring that can be intended" : "");
}

static void overdue_tick(const struct rule_run *run)
{
	const struct device *device;
	const struct pending *pending;

	for (unsigned int i = 0; (device = silence_device(run, i)); i++) {
		const struct pairing *pairing = &device->queues[GPU_CONTROL].pairing;

		DL_FOREACH(pairing->lists[PENDING_FENCED], pending) {
			if (run->now_ns - pending->command.queued_ns < run->setting[OVERDUE_AFTER])
				break;
			check_overdue(run, pairing, &pending->command);
		}
	}
}

const struct rule rule_fence_overdue = {
	.name = "fence-overdue",
	.severity = SEVERITY_WARNING,
	.per_process = true,
	.summary = "A fenced command stays open while later ones are answered.",
	.advice = "That context's GPU work is not finishing. Look for a GPU hang or reset in the "
		  "host's kernel log, and at the renderer's log.",
	.settings = { [OVERDUE_AFTER] = { "after", SETTING_NS, 2 * NS_PER_S } },
	.nature = RULE_STATE,
	.tick = overdue_tick,
};
