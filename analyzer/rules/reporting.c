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

__attribute__((format(printf, 4, 0))) static void describe(struct described_occurrence *described,
							   const struct rule *rule,
							   const struct occurrence *occurrence,
							   const char *format, va_list args)
{
	char text[sizeof(described->message) + sizeof(described->detail)], *detail = text;

	vsnprintf(text, sizeof(text), format, args);
	snprintf(described->message, sizeof(described->message), "%s", strsep(&detail, "\n"));
	snprintf(described->detail, sizeof(described->detail), "%s", detail ? detail : "");
	snprintf(described->advice, sizeof(described->advice), "%s",
		 occurrence->advice ? occurrence->advice : rule->advice);
	described->occurrence = *occurrence;
	described->occurrence.advice = NULL;
}

static struct finding *finding_for(const struct rule_run *run, const struct occurrence *occurrence)
{
	struct finding_key key = { run->id, occurrence->subject };
	struct finding *finding = findings_find(run->rules->findings, &key);

	if (finding)
		return finding;
	make_room(run->rules);
	finding = findings_add(&run->rules->findings, &key);
	finding->rank =
		run->id > RULE_VM_PAUSE && run->id <= RULE_LOW_FRAME_RATE ? RULE_VM_PAUSE : run->id;
	finding->first_ns = occurrence->since_ns ? occurrence->since_ns : run->now_ns;
	return finding;
}

struct finding *rule_report(const struct rule_run *run, const struct occurrence *occurrence,
			    const char *format, ...)
{
	const struct rule *rule = rule_table[run->id];
	enum severity severity = occurrence->minor ? SEVERITY_ADVICE : rule->severity;
	struct finding *finding;
	bool begins, counts, worsens;
	va_list args;

	if (rule->per_process && !tasks_in_focus(&run->trackers->tasks, occurrence->task) &&
	    !tasks_in_focus(&run->trackers->tasks, occurrence->victim)) {
		run->rules->hidden.key = (struct finding_key){ run->id, occurrence->subject };
		return &run->rules->hidden;
	}
	finding = finding_for(run, occurrence);
	begins = !finding->active;
	counts = begins || rule->nature == RULE_INCIDENT;
	worsens = severity > finding->severity;
	finding->severity = MAX(finding->severity, severity);
	if (counts) {
		finding->earlier.until_ns =
			occurrence->until_ns ? occurrence->until_ns : run->now_ns;
		finding->earlier.count = finding->count;
		finding->earlier.last_ns = finding->last_ns;
		finding->earlier.worst = finding->worst;
	}
	if (begins || occurrence->weight > finding->latest.occurrence.weight) {
		va_start(args, format);
		describe(&finding->latest, rule, occurrence, format, args);
		va_end(args);
		if (!finding->count || occurrence->weight > finding->worst.occurrence.weight)
			finding->worst = finding->latest;
	}
	finding->count += counts;
	run->rules->totals[run->id][severity] += counts || worsens;
	finding->last_ns =
		occurrence->until_ns ? MAX(finding->last_ns, occurrence->until_ns) : run->now_ns;
	finding->active = true;
	note_disruption(run, finding);
	if (begins || worsens)
		run->rules->announce(run->rules->context, finding);
	return finding;
}

struct finding *rule_derive(const struct rule_run *run, const struct occurrence *occurrence,
			    uint64_t count, const char *format, ...)
{
	struct finding *finding = finding_for(run, occurrence);
	bool begins = !finding->active && (count > finding->count || occurrence->lasts);
	va_list args;

	va_start(args, format);
	describe(&finding->latest, rule_table[run->id], occurrence, format, args);
	va_end(args);
	finding->worst = finding->latest;
	finding->severity = occurrence->minor ? SEVERITY_ADVICE : rule_table[run->id]->severity;
	finding->count = count;
	finding->last_ns = occurrence->until_ns;
	finding->is_stale = false;
	finding->active |= begins;
	if (begins)
		run->rules->announce(run->rules->context, finding);
	return finding;
}

const struct disruption *rules_last_stall(const struct rules *rules, int32_t device)
{
	const struct gpu *gpu = &rules->trackers->gpu;
	const struct disruption *last = &rules->stalls[GPU_DEVICES_MAX];

	for (unsigned int i = 0; i < gpu->device_count; i++)
		if ((device < 0 || gpu->devices[i]->number == device) &&
		    rules->stalls[i].until_ns > last->until_ns)
			last = &rules->stalls[i];
	return last;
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
