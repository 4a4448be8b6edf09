#include "cli/live/announcer.h"

#include "cli/say.h"
#include "shared/clock.h"

static void announce(const struct finding *finding, bool began)
{
	say("%s: %s: %s", began ? severity_name(finding->severity) : "ended",
	    rule_table[finding->key.rule]->name, finding->latest.message);
}

static bool names_functions(enum rule_id rule)
{
	return rule == RULE_HITCH || rule == RULE_LOW_FRAME_RATE || rule == RULE_INPUT_LAG ||
	       rule == RULE_DEADLOCK;
}

void announcer_take(struct announcer *announcer, const struct rules *rules,
		    const struct finding *finding, bool stacks_are_coming)
{
	if (!finding->active)
		announcer_flush(announcer, rules);
	if (!finding->active || !stacks_are_coming || !names_functions(finding->key.rule) ||
	    announcer->count == ANNOUNCER_HELD_MAX) {
		announce(finding, finding->active);
		return;
	}
	if (!announcer->count)
		announcer->since_ns = clock_now_ns();
	/* A deadlock is an error, so its line gets only half of the wait. */
	if (finding->key.rule == RULE_DEADLOCK)
		announcer->since_ns -= NS_PER_S;
	announcer->held[announcer->count++] = finding->key;
}

void announcer_flush(struct announcer *announcer, const struct rules *rules)
{
	for (size_t i = 0; i < announcer->count; i++) {
		const struct finding *finding = findings_find(rules->findings, &announcer->held[i]);

		if (finding)
			announce(finding, true);
	}
	announcer->count = 0;
}
