/* The sentence that sums up a view. It says "healthy" only if the trace could have shown a hang. */
#include <inttypes.h>

#include "analyzer/rules/doubts.h"
#include "analyzer/snapshot/parts/parts.h"

/* In the order of enum need. */
static const char *const need_names[NEED_KINDS] = { "cpus",	"commands", "replies",
						    "switches", "wake-ups", "bodies" };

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

/* For a view in which no rule found an error or a warning. Returns its status. */
static const char *judge_quiet(struct verdict_words *verdict, const struct view *view,
			       const struct rules *rules, size_t checked)
{
	const struct trackers *trackers = view->trackers;
	uint64_t replies = count_replies(view);
	const char *text;

	if (!trackers->gpu.device_count) {
		text = "No virtio-gpu was seen, so there is none to judge";
		verdict->advice = trackers->timeline.has_heartbeat ? NULL : RECORD_WHOLE;
	} else if (focus_is_set(&trackers->tasks.focus) && !has_commands(view)) {
		text = "The chosen process gave the GPU no work, so there is nothing to judge";
	} else if (doubts_find(verdict, rules, view->start_ns, view->first_slot)) {
		return "unknown";
	} else if (view->unread) {
		text = view->unread;
	} else if (!replies) {
		text = gpu_awaits_reply(&trackers->gpu) ?
			       "Commands are open, and none has been answered yet" :
			       "Idle: the GPU had no work, so there is nothing to judge";
	} else if (!checked) {
		text = "Nothing was checked: every rule is off, or lacks the events that it needs";
	} else {
		if (doubts_missing(&trackers->timeline, view->start_ns) &
		    (NEED_SCHED | NEED_WAKERS))
			verdict->advice =
				"Stutters that arise in the guest were not looked for. That needs "
				"every sched_switch and sched_waking event, with its interrupt "
				"flags.";
		snprintf(verdict->text, sizeof(verdict->text),
			 "Nothing is wrong as far as the guest can see: %" PRIu64
			 " replies, checked by %zu rules",
			 replies, checked);
		return "healthy";
	}
	snprintf(verdict->text, sizeof(verdict->text), "%s", text);
	return "unknown";
}

json_t *part_verdict(const struct view *view, const struct rules *rules)
{
	json_t *checked = json_array(), *unchecked = json_array(), *missing = json_array();
	const struct finding *problem = main_problem(view, rules);
	enum side side = SIDE_UNKNOWN;
	struct verdict_words verdict = { 0 };
	const char *status;
	json_t *text;

	/* Most runs have no host trace, and are not incomplete for that. */
	for (int id = 0; id < RULE_COUNT; id++)
		if (!rule_table[id]->needs_host_trace || view->trackers->gpu.host_trace)
			json_array_append_new(
				rules_can_check(rules, id, view->start_ns) ? checked : unchecked,
				json_string(rule_table[id]->name));
	for (int kind = 0; kind < NEED_KINDS; kind++)
		if (need_names[kind] &&
		    doubts_missing(&view->trackers->timeline, view->start_ns) & 1U << kind)
			json_array_append_new(missing, json_string(need_names[kind]));
	if (problem) {
		const struct described_occurrence *shown = view->first_slot == ROLLING_ALL ?
								   rules_shown_occurrence(problem) :
								   &problem->latest;

		side = shown->occurrence.side;
		if (!strcmp(shown->message, rules_shown_occurrence(problem)->message))
			verdict.finding = problem;
		status = severity_name(problem->severity);
		snprintf(verdict.text, sizeof(verdict.text), "%s", shown->message);
	} else {
		status = judge_quiet(&verdict, view, rules, json_array_size(checked));
	}
	text = view->failure ? json_sprintf("%s%s%s", view->failure, problem ? ". " : "",
					    problem ? verdict.text : "") :
			       make_text(verdict.text);
	if (view->failure && !problem) {
		status = "unknown";
		verdict.advice = NULL;
	}
	return json_pack("{so so so so ss so so sb so}", "finding",
			 make_count(verdict.finding && !view->failure ?
					    part_finding_index(rules, verdict.finding) :
					    UNKNOWN),
			 "checked", checked, "unchecked", unchecked, "missing", missing, "status",
			 status, "blame", make_text(side_name(side)), "text", text, "ended",
			 problem && !problem->active &&
				 rule_table[problem->key.rule]->nature == RULE_STATE,
			 "advice", make_text(verdict.advice));
}
