#include "analyzer/rules/rules.h"

#include <stdarg.h>
#include <stdlib.h>

#include "shared/metatrace.h"

/* How long a finding stays active after its last occurrence, unless it is seen at every tick. */
#define STAYS_ACTIVE_NS (5 * NS_PER_S)
/* A command this slow during a stall, pause or loss counts as one of its symptoms. */
#define SYMPTOM_NS (100 * NS_PER_MS)

#define CALL_EACH(rules, callback, ...)                                                     \
	for (int id_ = 0; id_ < RULE_COUNT; id_++) {                                        \
		if (rule_table[id_]->callback && (rules)->config.enabled[id_]) {            \
			struct rule_run run_ = { rules, id_, (rules)->config.settings[id_], \
						 (rules)->trackers,                         \
						 (rules)->trackers->timeline.now_ns };      \
			rule_table[id_]->callback(&run_, ##__VA_ARGS__);                    \
		}                                                                           \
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
	HASH_ITER(hh, rules->findings, finding, next) {
		bool state = rule_table[finding->key.rule]->nature == RULE_STATE;

		if (finding->active &&
		    (state || (losing && finding->key.rule == RULE_EVENTS_LOST))) {
			finding->worst = finding->latest;
			finding->count = 1;
			finding->folded = 0;
			rules->announce(rules->context, finding);
		} else {
			HASH_DELETE(hh, rules->findings, finding);
			free(finding);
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

void rules_tick(struct rules *rules)
{
	uint64_t begin_ns = metatrace_begin(META_RULES);

	CALL_EACH(rules, tick)
	prolong_loss(rules);
	end_findings(rules);
	metatrace_end(META_RULES, begin_ns);
}

void rules_queued(struct rules *rules, const struct gpu_step *step)
{
	CALL_EACH(rules, queued, step)
}

static const struct disruption *last_stall(const struct rules *rules, int32_t device)
{
	const struct gpu *gpu = &rules->trackers->gpu;
	const struct disruption *last = &rules->stalls[GPU_DEVICES_MAX];

	for (unsigned int i = 0; i < gpu->device_count; i++)
		if ((device < 0 || gpu->devices[i]->number == device) &&
		    rules->stalls[i].until_ns > last->until_ns)
			last = &rules->stalls[i];
	return last;
}

static void fold_symptom(struct rules *rules, const struct command *command)
{
	const struct disruption *stall = last_stall(rules, command->device);
	struct finding *cause = NULL;

	if (command->queued_ns < stall->until_ns)
		cause = findings_find(rules->findings, &stall->cause);
	else if (command->queued_ns < rules->pause_or_loss.until_ns)
		cause = findings_find(rules->findings, &rules->pause_or_loss.cause);
	if (cause)
		cause->folded++;
}

void rules_replied(struct rules *rules, const struct gpu_step *step)
{
	CALL_EACH(rules, replied, step)
	if (step->paired && step->command.latency_ns >= SYMPTOM_NS)
		fold_symptom(rules, &step->command);
}

void rules_waited(struct rules *rules, const struct cpu_wait *wait)
{
	CALL_EACH(rules, waited, wait)
}

void rules_paused(struct rules *rules, uint64_t length_ns)
{
	CALL_EACH(rules, paused, length_ns)
}

void rules_lost(struct rules *rules, const struct event *event)
{
	CALL_EACH(rules, lost, event)
}

bool rules_can_check(const struct rules *rules, enum rule_id id)
{
	const struct trackers *trackers = rules->trackers;
	bool heartbeat_will_do = id == RULE_VM_PAUSE && trackers->timeline.has_heartbeat;

	return rules->config.enabled[id] &&
	       (trackers->sched.traced || !rule_table[id]->needs_sched || heartbeat_will_do) &&
	       (trackers->gpu.device_count || rule_table[id]->needs_no_gpu);
}

static void note_disruption(const struct rule_run *run, const struct finding *finding)
{
	if (run->id == RULE_HOST_STALL || run->id == RULE_LOST_INTERRUPT)
		run->rules->stalls[gpu_device_index(&run->trackers->gpu,
						    finding->key.subject.device)] =
			(struct disruption){ run->now_ns + RULES_TICK_NS, finding->key };
	else if (run->id == RULE_VM_PAUSE || run->id == RULE_EVENTS_LOST)
		run->rules->pause_or_loss =
			(struct disruption){ timeline_trusted_ns(&run->trackers->timeline),
					     finding->key };
}

static void make_room(struct rules *rules)
{
	struct finding *least;

	if (HASH_COUNT(rules->findings) < FINDINGS_MAX)
		return;
	least = findings_evict(&rules->findings);
	rules->evicted[least->key.rule][least->severity] += least->count;
	rules->trackers->anomalies.findings_evicted++;
	free(least);
}

struct finding *rule_report(const struct rule_run *run, const struct occurrence *occurrence,
			    const char *format, ...)
{
	const struct rule *rule = rule_table[run->id];
	struct finding_key key = { run->id, occurrence->subject };
	struct finding *finding = findings_find(run->rules->findings, &key);
	bool begins = !finding || !finding->active;
	va_list args;

	if (rule->per_process && !tasks_in_focus(&run->trackers->tasks, occurrence->task)) {
		run->rules->hidden.key = key;
		return &run->rules->hidden;
	}
	if (!finding) {
		make_room(run->rules);
		finding = findings_add(&run->rules->findings, &key);
		finding->severity = occurrence->minor ? SEVERITY_ADVICE : rule->severity;
		finding->first_ns = occurrence->since_ns ? occurrence->since_ns : run->now_ns;
	}
	if (begins || occurrence->weight > finding->latest.occurrence.weight) {
		finding->latest.occurrence = *occurrence;
		va_start(args, format);
		vsnprintf(finding->latest.message, sizeof(finding->latest.message), format, args);
		va_end(args);
		if (!finding->count || occurrence->weight > finding->worst.occurrence.weight)
			finding->worst = finding->latest;
	}
	finding->count += begins || rule->nature == RULE_INCIDENT;
	finding->last_ns = run->now_ns;
	finding->active = true;
	note_disruption(run, finding);
	if (begins)
		run->rules->announce(run->rules->context, finding);
	return finding;
}

struct meter *rule_meter(const struct rule_run *run, struct subject subject)
{
	return meters_get(&run->rules->meters, &(struct finding_key){ run->id, subject },
			  timeline_elapsed_ns(&run->trackers->timeline),
			  &run->rules->trackers->anomalies);
}

bool rule_fold(const struct rule_run *run, const struct finding_key *cause)
{
	struct finding *finding = findings_find(run->rules->findings, cause);

	if (finding)
		finding->folded++;
	return finding;
}

bool rule_is_active(const struct rule_run *run, enum rule_id id, int32_t device)
{
	for (const struct finding *finding = run->rules->findings; finding;
	     finding = finding->hh.next)
		if (finding->active && finding->key.rule == id &&
		    finding->key.subject.device == device)
			return true;
	return false;
}

uint64_t rule_disrupted_until_ns(const struct rule_run *run, int32_t device)
{
	uint64_t stall_end_ns = last_stall(run->rules, device)->until_ns;

	return MAX(timeline_trusted_ns(&run->trackers->timeline), stall_end_ns);
}

struct rule_name rule_name(const struct who *who)
{
	struct rule_name name = { "an unknown process" };

	if (who->id)
		snprintf(name.s, sizeof(name.s), "%s (%d)",
			 who->name[0] ? text_name(who->name).s : "a task", who->id);
	return name;
}

struct subject rule_subject(int32_t device, const struct who *who)
{
	struct subject subject = { .device = device };

	memcpy(subject.name, who->name, strnlen(who->name, TASK_NAME_SIZE - 1));
	return subject;
}

struct occurrence rule_occurrence_of(const struct command *command)
{
	return (struct occurrence){ .subject.device = command->device,
				    .command = command->type,
				    .has_seqno = command->seqno != UNKNOWN,
				    .seqno = (uint32_t)command->seqno,
				    .task = command->owner };
}
