#include "analyzer/rules/rules.h"

#include <stdlib.h>

#include "shared/metatrace.h"

/* How long a finding stays active after its last occurrence, unless it is seen at every tick. */
#define STAYS_ACTIVE_NS (5 * NS_PER_S)
/* A command this slow during a stall, pause or loss counts as one of its symptoms. */
#define SYMPTOM_NS (100 * NS_PER_MS)

#define CALL_EACH(rules, callback, ...)                                                \
	for (int id_ = 0; id_ < RULE_COUNT; id_++) {                                   \
		if (rule_table[id_]->callback && (rules)->config.enabled[id_]) {       \
			struct rule_run run_ = { rules,                                \
						 id_,                                  \
						 (rules)->config.settings[id_],        \
						 (rules)->trackers,                    \
						 (rules)->hitches,                     \
						 (rules)->trackers->timeline.now_ns }; \
			rule_table[id_]->callback(&run_, ##__VA_ARGS__);               \
		}                                                                      \
	}

void rules_exit(struct rules *rules)
{
	HASH_RELEASE(rules->findings, free);
	HASH_RELEASE(rules->meters, free);
}

void rules_restart(struct rules *rules)
{
	const struct timeline *timeline = &rules->trackers->timeline;
	bool losing = !timeline_whole_since(timeline, timeline->now_ns);
	struct finding *finding, *next;

	memset(rules->evicted, 0, sizeof(rules->evicted));
	memset(rules->totals, 0, sizeof(rules->totals));
	HASH_ITER(hh, rules->findings, finding, next) {
		bool state = rule_table[finding->key.rule]->nature == RULE_STATE;

		if (finding->active &&
		    (state || (losing && finding->key.rule == RULE_EVENTS_LOST))) {
			finding->worst = finding->latest;
			finding->count = 1;
			rules->totals[finding->key.rule][finding->severity]++;
			finding->earlier.count = 0;
			finding->folded = finding->frozen_ns = 0;
			rules->announce(rules->context, finding);
		} else {
			findings_delete(&rules->findings, finding);
		}
	}
}

static void end_findings(struct rules *rules)
{
	uint64_t now_ns = rules->trackers->timeline.now_ns;

	for (struct finding *finding = rules->findings; finding; finding = finding->hh.next) {
		bool state = rule_table[finding->key.rule]->nature == RULE_STATE;

		if (!finding->active || now_ns - finding->last_ns <= (state ? 0 : STAYS_ACTIVE_NS))
			continue;
		finding->active = false;
		if (state)
			rules->announce(rules->context, finding);
	}
}

/* A loss is reported at its start, and must not read as an idle or healthy guest while it lasts. */
static void prolong_loss(struct rules *rules)
{
	uint64_t now_ns = rules->trackers->timeline.now_ns;
	struct finding *finding = findings_find(rules->findings, &rules->pause_or_loss.cause);

	if (finding && now_ns < rules->pause_or_loss.until_ns)
		finding->last_ns = now_ns;
}

static void withdraw(struct rules *rules, struct finding *finding)
{
	if (finding->active && rule_table[finding->key.rule]->nature == RULE_STATE) {
		finding->active = false;
		rules->announce(rules->context, finding);
	}
	if (!finding->earlier.count) {
		findings_delete(&rules->findings, finding);
		return;
	}
	finding->latest = finding->worst = finding->earlier.worst;
	finding->count = finding->earlier.count;
	finding->last_ns = finding->earlier.last_ns;
	finding->earlier.until_ns = 0;
	finding->active = false;
}

/* A hole shows only when it is over, and by then a rule may have taken its silence for a fault. */
static void withdraw_unsupported(struct rules *rules)
{
	struct timeline *timeline = &rules->trackers->timeline;
	struct finding *finding, *next;

	if (!timeline->new_holes)
		return;
	HASH_ITER(hh, rules->findings, finding, next) {
		const struct rule *rule = rule_table[finding->key.rule];
		unsigned int holes = timeline->new_holes & (rule->needs | NEED_CPUS);
		uint64_t start_ns = UINT64_MAX;

		for (; holes; holes &= holes - 1)
			start_ns = MIN(start_ns, timeline->new_hole_start_ns[__builtin_ctz(holes)]);
		if (rule->outright || finding->earlier.until_ns <= start_ns)
			continue;
		rules->trackers->anomalies.findings_withdrawn++;
		withdraw(rules, finding);
	}
	timeline->new_holes = 0;
}

void rules_tick(struct rules *rules)
{
	uint64_t begin_ns = metatrace_begin(META_RULES);

	withdraw_unsupported(rules);
	CALL_EACH(rules, tick)
	prolong_loss(rules);
	end_findings(rules);
	metatrace_end(META_RULES, begin_ns);
}

void rules_queued(struct rules *rules, const struct gpu_update *update)
{
	withdraw_unsupported(rules);
	CALL_EACH(rules, queued, update)
}

struct finding *rules_host_hang(const struct rules *rules, int32_t device, uint64_t since_ns)
{
	for (struct finding *at = rules->findings; at; at = at->hh.next) {
		uint32_t id = at->key.rule;

		if ((id == RULE_LOST_INTERRUPT || id == RULE_HOST_STALL ||
		     id == RULE_FENCE_OVERDUE) &&
		    at->severity > SEVERITY_ADVICE && at->key.subject.device == device &&
		    at->last_ns >= since_ns)
			return at;
	}
	return NULL;
}

static void fold_symptom(struct rules *rules, const struct command *command)
{
	const struct disruption *stall = rules_last_stall(rules, command->device);
	struct finding *cause = NULL;

	if (command->queued_ns < stall->until_ns)
		cause = findings_find(rules->findings, &stall->cause);
	else if (command->queued_ns < rules->pause_or_loss.until_ns)
		cause = findings_find(rules->findings, &rules->pause_or_loss.cause);
	if (cause)
		cause->folded++;
}

void rules_replied(struct rules *rules, const struct gpu_update *update)
{
	withdraw_unsupported(rules);
	CALL_EACH(rules, replied, update)
	if (update->paired && !update->command.may_park && update->command.latency_ns >= SYMPTOM_NS)
		fold_symptom(rules, &update->command);
}

void rules_waited(struct rules *rules, const struct cpu_wait *wait)
{
	withdraw_unsupported(rules);
	CALL_EACH(rules, waited, wait)
}

void rules_paused(struct rules *rules, uint64_t length_ns)
{
	withdraw_unsupported(rules);
	CALL_EACH(rules, paused, length_ns)
}

void rules_stored(struct rules *rules, const struct hitch *hitch)
{
	CALL_EACH(rules, stored, hitch)
}

void rules_derive(struct rules *rules)
{
	struct finding *finding, *next;

	HASH_ITER(hh, rules->findings, finding, next)
		finding->is_stale = rule_table[finding->key.rule]->derive;
	CALL_EACH(rules, derive)
	HASH_ITER(hh, rules->findings, finding, next)
		if (finding->is_stale)
			findings_delete(&rules->findings, finding);
}

void rules_slow(struct rules *rules, const struct slow_frames *slow, const struct hitch *frame)
{
	CALL_EACH(rules, slow, slow, frame)
}

void rules_lost(struct rules *rules, const struct event *event)
{
	CALL_EACH(rules, lost, event)
}

/* A marked loss does not count here, since events-lost reports it. */
static bool has_evidence(const struct timeline *timeline, unsigned int needs, uint64_t since_ns)
{
	return (timeline->recorded & needs) == needs &&
	       timeline_hole_end_ns(timeline, needs) <= since_ns;
}

bool rules_can_check(const struct rules *rules, enum rule_id id, uint64_t since_ns)
{
	const struct timeline *timeline = &rules->trackers->timeline;
	const struct rule *rule = rule_table[id];

	return rules->config.enabled[id] && (!rule->needs_input || rules->hitches->traces_input) &&
	       (has_evidence(timeline, rule->needs, since_ns) ||
		(rule->or_needs && has_evidence(timeline, rule->or_needs, since_ns)));
}
