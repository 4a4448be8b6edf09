/* What a rule calls: the functions of rule.h. */
#include <stdarg.h>
#include <stdlib.h>

#include "analyzer/rules/rules.h"

static void note_disruption(const struct rule_run *run, const struct finding *finding)
{
	if ((run->id == RULE_HOST_STALL || run->id == RULE_GUEST_STALL ||
	     run->id == RULE_LOST_INTERRUPT) &&
	    finding->severity > SEVERITY_ADVICE)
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

__attribute__((format(printf, 2, 0))) static void describe(struct described_occurrence *described,
							   const char *format, va_list args)
{
	char text[sizeof(described->message) + sizeof(described->detail)], *detail = text;

	vsnprintf(text, sizeof(text), format, args);
	snprintf(described->message, sizeof(described->message), "%s", strsep(&detail, "\n"));
	snprintf(described->detail, sizeof(described->detail), "%s", detail ? detail : "");
}

struct finding *rule_report(const struct rule_run *run, const struct occurrence *occurrence,
			    const char *format, ...)
{
	const struct rule *rule = rule_table[run->id];
	struct finding_key key = { run->id, occurrence->subject };
	struct finding *finding = findings_find(run->rules->findings, &key);
	bool begins = !finding || !finding->active;
	bool counts =
		!finding || (!occurrence->continues && (begins || rule->nature == RULE_INCIDENT));
	va_list args;

	if (rule->per_process && !tasks_in_focus(&run->trackers->tasks, occurrence->task) &&
	    !tasks_in_focus(&run->trackers->tasks, occurrence->victim)) {
		run->rules->hidden.key = key;
		return &run->rules->hidden;
	}
	if (!finding) {
		make_room(run->rules);
		finding = findings_add(&run->rules->findings, &key);
		finding->severity = occurrence->minor ? SEVERITY_ADVICE : rule->severity;
		finding->rank = run->id > RULE_VM_PAUSE && run->id <= RULE_LOW_FRAME_RATE ?
					RULE_VM_PAUSE :
					run->id;
		finding->first_ns = occurrence->since_ns ? occurrence->since_ns : run->now_ns;
	}
	if (counts) {
		finding->earlier.until_ns =
			occurrence->until_ns ? occurrence->until_ns : run->now_ns;
		finding->earlier.count = finding->count;
		finding->earlier.last_ns = finding->last_ns;
		finding->earlier.worst = finding->worst;
	}
	if (begins || occurrence->weight > finding->latest.occurrence.weight) {
		finding->latest.occurrence = *occurrence;
		va_start(args, format);
		describe(&finding->latest, format, args);
		va_end(args);
		snprintf(finding->latest.advice, sizeof(finding->latest.advice), "%s",
			 occurrence->advice ? occurrence->advice : rule->advice);
		finding->latest.occurrence.advice = NULL;
		if (!finding->count || occurrence->weight > finding->worst.occurrence.weight)
			finding->worst = finding->latest;
	}
	finding->count += counts;
	finding->last_ns =
		occurrence->until_ns ? MAX(finding->last_ns, occurrence->until_ns) : run->now_ns;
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
		    finding->severity == rule_table[id]->severity &&
		    finding->key.subject.device == device)
			return true;
	return false;
}

uint64_t rule_trusted_ns(const struct rule_run *run)
{
	const struct timeline *timeline = &run->trackers->timeline;
	uint64_t hole_end_ns = timeline_hole_end_ns(timeline, rule_table[run->id]->needs);

	return MAX(timeline_trusted_ns(timeline), hole_end_ns);
}

uint64_t rule_disrupted_until_ns(const struct rule_run *run, int32_t device)
{
	uint64_t stall_end_ns = rules_last_stall(run->rules, device)->until_ns;
	uint64_t trusted_ns = rule_trusted_ns(run);

	return MAX(trusted_ns, stall_end_ns);
}

bool rule_setting_given(const struct rule_run *run, unsigned int index)
{
	return run->rules->config.given[run->id][index];
}

struct text rule_meter_span(const struct rule_run *run)
{
	return text_duration(
		MIN(timeline_elapsed_ns(&run->trackers->timeline), METER_SECONDS * NS_PER_S));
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
