#include <math.h>
#include <stdlib.h>

#include "analyzer/snapshot/parts/parts.h"

#define ONGOING_NS (500 * NS_PER_MS)

static json_t *evidence_value(const struct occurrence *occurrence)
{
	json_t *evidence = json_object();

	for (size_t i = 0; i < EVIDENCE_MAX && occurrence->evidence[i].name; i++) {
		double value = occurrence->evidence[i].value;

		put(evidence, occurrence->evidence[i].name,
		    value == floor(value) && value < 0x1p63 ? json_integer((json_int_t)value) :
							      json_real(value));
	}
	return evidence;
}

/* A pattern stays active for a while after it was last seen, so that repeats count as one. */
static bool is_ongoing(const struct rules *rules, const struct finding *finding)
{
	switch (rule_table[finding->key.rule]->nature) {
	case RULE_STATE:
		return finding->active;
	case RULE_PATTERN:
		return finding->active &&
		       rules->trackers->timeline.now_ns - finding->last_ns < ONGOING_NS;
	default:
		return finding->active && finding->latest.occurrence.lasts;
	}
}

static json_t *finding_row(const struct rules *rules, const struct finding *finding)
{
	const struct rule *rule = rule_table[finding->key.rule];
	const struct described_occurrence *words = rules_shown_occurrence(finding);
	const struct occurrence *shown = &words->occurrence;
	json_t *row = json_object(), *task = shown->task.id ? json_object() : json_null();

	if (shown->task.id)
		put_process(task, &shown->task, "name");
	put(row, "rule", json_string(rule->name));
	put(row, "severity", json_string(severity_name(finding->severity)));
	put(row, "count", make_count(finding->count));
	put(row, "message", make_text(words->message));
	put(row, "detail", make_text(words->detail));
	put(row, "advice", make_text(words->advice));
	put(row, "blame", make_text(side_name(shown->side)));
	put(row, "folded", make_count(finding->folded));
	put(row, "time_ns", make_count(finding->first_ns));
	put(row, "last_ns", make_count(finding->last_ns));
	put(row, "active", json_boolean(finding->active));
	put(row, "ongoing", json_boolean(is_ongoing(rules, finding)));
	put(row, "device",
	    shown->subject.device < 0 ? json_null() : json_integer(shown->subject.device));
	put(row, "command",
	    shown->command ? json_string(gpu_command_name(shown->command).s) : json_null());
	put(row, "reply", shown->reply ? json_string(gpu_reply_name(shown->reply).s) : json_null());
	put(row, "seqno", make_count(shown->has_seqno ? shown->seqno : UNKNOWN));
	put(row, "task", task);
	put(row, "evidence", evidence_value(shown));
	return row;
}

json_t *part_findings(const struct rules *rules)
{
	const struct finding *sorted[FINDINGS_MAX];
	json_t *rows = json_array();
	size_t count = 0;

	for (const struct finding *at = rules->findings; at; at = at->hh.next)
		sorted[count++] = at;
	qsort(sorted, count, sizeof(const struct finding *), findings_compare);
	for (size_t i = 0; i < count; i++)
		json_array_append_new(rows, finding_row(rules, sorted[i]));
	return rows;
}

size_t part_finding_index(const struct rules *rules, const struct finding *finding)
{
	size_t index = 0;

	for (const struct finding *at = rules->findings; at; at = at->hh.next)
		index += findings_compare(&at, &finding) < 0;
	return index;
}

json_t *part_finding_counts(const uint64_t counts[RULE_COUNT][SEVERITY_ERROR + 1])
{
	json_t *rows = json_array();

	for (int id = 0; id < RULE_COUNT; id++)
		for (int severity = 0; severity <= SEVERITY_ERROR; severity++)
			if (counts[id][severity])
				json_array_append_new(
					rows, json_pack("{ss ss so}", "rule", rule_table[id]->name,
							"severity", severity_name(severity),
							"count", make_count(counts[id][severity])));
	return rows;
}
