/* The findings, and the one line that sums them up. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/snapshot/parts.h"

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

/* A hang that is going on matters more than a longer one that is over. */
static const struct described_occurrence *shown_occurrence(const struct finding *finding)
{
	bool lasts = finding->active && rule_table[finding->key.rule]->nature == RULE_STATE;

	return lasts ? &finding->latest : &finding->worst;
}

static json_t *finding_row(const struct finding *finding)
{
	const struct rule *rule = rule_table[finding->key.rule];
	const struct occurrence *shown = &shown_occurrence(finding)->occurrence;
	json_t *row = json_object(), *task = shown->task.id ? json_object() : json_null();

	if (shown->task.id)
		put_process(task, &shown->task, "name");
	put(row, "rule", json_string(rule->name));
	put(row, "severity", json_string(severity_name(finding->severity)));
	put(row, "count", make_count(finding->count));
	put(row, "message", make_text(shown_occurrence(finding)->message));
	put(row, "advice", json_string(shown->advice ? shown->advice : rule->advice));
	put(row, "blame", make_text(side_name(shown->side)));
	put(row, "folded", make_count(finding->folded));
	put(row, "time_ns", make_count(finding->first_ns));
	put(row, "last_ns", make_count(finding->last_ns));
	put(row, "active", json_boolean(finding->active));
	put(row, "device",
	    shown->subject.device < 0 ? json_null() : json_integer(shown->subject.device));
	put(row, "command",
	    shown->command ? json_string(gpu_command_name(shown->command).s) : json_null());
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
		json_array_append_new(rows, finding_row(sorted[i]));
	return rows;
}

json_t *part_evicted_findings(const struct rules *rules)
{
	json_t *rows = json_array();

	for (int id = 0; id < RULE_COUNT; id++)
		for (int severity = 0; severity <= SEVERITY_ERROR; severity++)
			if (rules->evicted[id][severity])
				json_array_append_new(
					rows,
					json_pack("{ss ss so}", "rule", rule_table[id]->name,
						  "severity", severity_name(severity), "count",
						  make_count(rules->evicted[id][severity])));
	return rows;
}

static const struct finding *main_problem(const struct view *view, const struct rules *rules)
{
	const struct finding *worst = NULL;

	for (const struct finding *at = rules->findings; at; at = at->hh.next)
		if (at->severity > SEVERITY_ADVICE &&
		    (at->active || at->last_ns >= view->start_ns) &&
		    (!worst || findings_compare(&at, &worst) < 0))
			worst = at;
	return worst;
}

static uint64_t count_replies(const struct view *view)
{
	const struct device *device = NULL;
	struct queue_figures sum = { 0 };
	uint64_t replies = 0;

	while ((device = gpu_next_device(&view->trackers->gpu, device)))
		for (int queue = 0; queue < GPU_QUEUES; queue++)
			rolling_count(&device->queues[queue].figures, &queue_shape,
				      view->first_slot, &sum);
	for (size_t i = 0; i < QUEUE_REPLY_CODES; i++)
		replies += sum.replies[i];
	return replies;
}

/* With --process, the tallies hold only that program's commands. */
static bool has_commands(const struct view *view)
{
	const struct device *device = NULL;
	struct tally_figures sum = { 0 };

	while ((device = gpu_next_device(&view->trackers->gpu, device)))
		for (const struct queue *queue = device->queues;
		     queue < device->queues + GPU_QUEUES; queue++)
			for (size_t i = 0; i < queue->all.row_count; i++)
				rolling_count(&queue->all.rows[i].figures, &tally_shape,
					      view->first_slot, &sum);
	return sum.queued;
}

static void put_text(json_t *verdict, const struct view *view, const struct rules *rules)
{
	static const char *const whose[] = { "", "Host: ", "Guest: " };
	const struct finding *problem = main_problem(view, rules);
	size_t checked = json_array_size(json_object_get(verdict, "checked"));
	const struct described_occurrence *shown = NULL;
	uint64_t replies = count_replies(view);
	const char *status = "unknown";
	char text[512];

	if (problem) {
		bool over = !problem->active && rule_table[problem->key.rule]->nature == RULE_STATE;

		shown = view->first_slot == ROLLING_ALL ? shown_occurrence(problem) :
							  &problem->latest;
		status = severity_name(problem->severity);
		snprintf(text, sizeof(text), "%s%s%s", whose[shown->occurrence.side],
			 shown->message, over ? " (ended)" : "");
	} else if (!view->trackers->gpu.device_count) {
		snprintf(text, sizeof(text), "No virtio-gpu was seen, so there is none to judge");
	} else if (focus_is_set(&view->trackers->tasks.focus) && !has_commands(view)) {
		snprintf(text, sizeof(text),
			 "The chosen process gave the GPU no work, so there is nothing to judge");
	} else if (!replies) {
		snprintf(text, sizeof(text), "%s",
			 gpu_awaits_reply(&view->trackers->gpu) ?
				 "Commands are open, and none has been answered yet" :
				 "Idle: the GPU had no work, so there is nothing to judge");
	} else if (!checked) {
		snprintf(text, sizeof(text), "Nothing was checked: every rule is off");
	} else {
		status = "healthy";
		snprintf(text, sizeof(text),
			 "Healthy as far as the guest can see: %" PRIu64
			 " replies, checked by %zu rules",
			 replies, checked);
	}
	put(verdict, "status", json_string(status));
	put(verdict, "blame", make_text(shown ? side_name(shown->occurrence.side) : NULL));
	put(verdict, "text", make_text(text));
}

json_t *part_verdict(const struct view *view, const struct rules *rules)
{
	json_t *verdict = json_pack("{s[] s[]}", "checked", "unchecked");

	for (int id = 0; id < RULE_COUNT; id++) {
		/* Most runs have no host trace, and are not incomplete for that. */
		if (rule_table[id]->needs_host_trace && !rules->trackers->gpu.host_trace)
			continue;
		json_array_append_new(json_object_get(verdict, rules_can_check(rules, id) ?
								       "checked" :
								       "unchecked"),
				      json_string(rule_table[id]->name));
	}
	put_text(verdict, view, rules);
	return verdict;
}
