/* The sentence that sums up a view. It says "healthy" only if the trace could have shown a hang. */
#include <inttypes.h>

#include "analyzer/snapshot/parts.h"

/* A trace may end in the middle of any command, but seldom of one that has taken this long. */
#define UNANSWERED_NS (100 * NS_PER_MS)
/* After this many prompt fences in a row, a context is more likely drawing than idle. */
#define PROMPT_FENCES_MIN 8
#define RECORD_WHOLE                                                                              \
	"Record with `vgpumon --live --record FILE`, or with `trace-cmd record -e virtio_gpu -e " \
	"sched_switch -e sched_waking`, and keep every event."

struct verdict {
	const char *status, *advice;
	char text[512];
};

/* In the order of enum need. The words are for a kind that is absent, and for one with holes. */
static const struct {
	const char *name, *absent, *holes;
} needs[NEED_KINDS] = {
	{ "cpus", NULL, "The events of at least one CPU are missing" },
	{ "commands", "No virtio-gpu command was recorded",
	  "Some virtio-gpu commands are missing from the trace" },
	{ "replies", "The host's replies (virtio_gpu_cmd_response) were not recorded",
	  "Some of the host's replies are missing from the trace" },
	{ "switches", NULL, NULL },
	{ "wake-ups", NULL, NULL },
	{ "bodies", NULL, NULL },
};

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

/* The kinds of event that are absent from the trace, or have a hole in this view. */
static unsigned int find_missing(const struct view *view)
{
	const struct timeline *timeline = &view->trackers->timeline;
	unsigned int missing = ~(timeline->recorded | NEED_CPUS);

	for (int kind = 0; kind < NEED_KINDS; kind++)
		if (timeline->hole_end_ns[kind] > view->start_ns)
			missing |= 1U << kind;
	return missing;
}

static bool explain_missing(struct verdict *verdict, const struct view *view)
{
	const struct timeline *timeline = &view->trackers->timeline;
	unsigned int missing = find_missing(view) & (NEED_CPUS | NEED_GPU);
	const char *words;
	int kind;

	if (!missing)
		return false;
	kind = __builtin_ctz(missing);
	words = (timeline->recorded | NEED_CPUS) & 1U << kind ? needs[kind].holes :
								needs[kind].absent;
	/* Unless num_free shows that commands came back, a hang from the start looks the same. */
	if (missing == NEED_REPLIES && !timeline->hole_end_ns[kind])
		words = "The trace has no reply, either because none was recorded or because none "
			"came";
	snprintf(verdict->text, sizeof(verdict->text), "%s, so a hang cannot be ruled out", words);
	verdict->advice = RECORD_WHOLE;
	return true;
}

/* A live run goes on to see what becomes of a command. A file does not. */
static bool explain_unanswered(struct verdict *verdict, const struct view *view,
			       const struct device *device, unsigned int index)
{
	const struct timeline *timeline = &view->trackers->timeline;
	const struct pairing *pairing = &device->queues[index].pairing;
	const struct command *oldest = pairing_oldest(pairing, true);
	uint64_t silent_ns;

	if (pairing->batch_ns && timeline->now_ns - pairing->last_reply_ns >= UNANSWERED_NS) {
		snprintf(verdict->text, sizeof(verdict->text),
			 "The host has answered commands whose replies the guest has not been seen "
			 "to handle for %s",
			 text_duration(timeline->now_ns - pairing->last_reply_ns).s);
		verdict->advice = RECORD_WHOLE;
		return true;
	}
	if (!oldest || (timeline->has_heartbeat && pairing_replies_trusted(pairing)) ||
	    (index == GPU_CURSOR && gpu_ignores_cursor(device)))
		return false;
	silent_ns = timeline->now_ns - MAX(oldest->queued_ns, pairing->last_reply_ns);
	/* With only the GPU's events, a trace falls silent as soon as a hang has filled the ring.
	 */
	if (silent_ns < UNANSWERED_NS && (!pairing->full_since_ns || view->trackers->sched.traced))
		return false;
	snprintf(verdict->text, sizeof(verdict->text),
		 "The trace ends with %s unanswered for %s, so a hang cannot be ruled out",
		 gpu_command_name(oldest->type).s, text_duration(silent_ns).s);
	verdict->advice =
		"Record for longer, with sched_switch and sched_waking and no filter. With "
		"only the GPU's events, a trace ends where a hang begins.";
	return true;
}

static bool explain_open_fence(struct verdict *verdict, const struct view *view,
			       const struct device *device, const struct rules *rules)
{
	const struct pending *pending;

	DL_FOREACH(device->queues[GPU_CONTROL].pairing.lists[PENDING_FENCED], pending) {
		const struct command *command = &pending->command;
		uint64_t open_ns = view->trackers->timeline.now_ns - command->queued_ns;

		if (open_ns < rules->config.settings[RULE_FENCE_OVERDUE][OVERDUE_AFTER])
			break;
		if (!command->may_park || command_is_parked(command) ||
		    command->context >= GPU_CONTEXT_IDS_MAX ||
		    device->prompt_fences[command->context] < PROMPT_FENCES_MIN)
			continue;
		snprintf(verdict->text, sizeof(verdict->text),
			 "A fence of %s has been open for %s, which may be a hang or on purpose",
			 rule_name(&command->owner).s, text_duration(open_ns).s);
		verdict->advice = "Start vgpumon before that program, so that it sees what kind of "
				  "context it has, or record the dma_fence events too.";
		return true;
	}
	return false;
}

static bool explain_pending(struct verdict *verdict, const struct view *view,
			    const struct rules *rules)
{
	const struct device *device = NULL;

	while ((device = gpu_next_device(&view->trackers->gpu, device)))
		if (explain_unanswered(verdict, view, device, GPU_CONTROL) ||
		    explain_unanswered(verdict, view, device, GPU_CURSOR) ||
		    explain_open_fence(verdict, view, device, rules))
			return true;
	return false;
}

/* A hitch that is only advice is one that the trace cannot tell from idleness. */
static bool explain_gap(struct verdict *verdict, const struct view *view, const struct rules *rules)
{
	for (const struct finding *at = rules->findings; at; at = at->hh.next) {
		if (at->key.rule != RULE_HITCH || at->last_ns < view->start_ns)
			continue;
		snprintf(verdict->text, sizeof(verdict->text), "%s", at->worst.message);
		verdict->advice = at->worst.advice;
		return true;
	}
	return false;
}

/* For a view in which no rule found an error or a warning. */
static void judge_quiet(struct verdict *verdict, const struct view *view, const struct rules *rules,
			size_t checked)
{
	const struct trackers *trackers = view->trackers;
	uint64_t replies = count_replies(view);
	const char *text;

	verdict->status = "unknown";
	if (!trackers->gpu.device_count) {
		text = "No virtio-gpu was seen, so there is none to judge";
		verdict->advice = trackers->timeline.has_heartbeat ? NULL : RECORD_WHOLE;
	} else if (focus_is_set(&trackers->tasks.focus) && !has_commands(view)) {
		text = "The chosen process gave the GPU no work, so there is nothing to judge";
	} else if (explain_missing(verdict, view) || explain_pending(verdict, view, rules) ||
		   explain_gap(verdict, view, rules)) {
		return;
	} else if (view->unread) {
		text = view->unread;
	} else if (!replies) {
		text = gpu_awaits_reply(&trackers->gpu) ?
			       "Commands are open, and none has been answered yet" :
			       "Idle: the GPU had no work, so there is nothing to judge";
	} else if (!checked) {
		text = "Nothing was checked: every rule is off, or lacks the events that it needs";
	} else {
		verdict->status = "healthy";
		if (find_missing(view) & (NEED_SCHED | NEED_WAKERS))
			verdict->advice =
				"Stutters that arise in the guest were not looked for. That needs "
				"every sched_switch and sched_waking event, with its interrupt "
				"flags.";
		snprintf(verdict->text, sizeof(verdict->text),
			 "Healthy as far as the guest can see: %" PRIu64
			 " replies, checked by %zu rules",
			 replies, checked);
		return;
	}
	snprintf(verdict->text, sizeof(verdict->text), "%s", text);
}

json_t *part_verdict(const struct view *view, const struct rules *rules)
{
	json_t *checked = json_array(), *unchecked = json_array(), *missing = json_array();
	const struct finding *problem = main_problem(view, rules);
	enum side side = SIDE_UNKNOWN;
	struct verdict verdict = { 0 };

	/* Most runs have no host trace, and are not incomplete for that. */
	for (int id = 0; id < RULE_COUNT; id++)
		if (!rule_table[id]->needs_host_trace || view->trackers->gpu.host_trace)
			json_array_append_new(
				rules_can_check(rules, id, view->start_ns) ? checked : unchecked,
				json_string(rule_table[id]->name));
	for (int kind = 0; kind < NEED_KINDS; kind++)
		if (needs[kind].name && find_missing(view) & 1U << kind)
			json_array_append_new(missing, json_string(needs[kind].name));
	if (problem) {
		const struct described_occurrence *shown = view->first_slot == ROLLING_ALL ?
								   rules_shown_occurrence(problem) :
								   &problem->latest;

		side = shown->occurrence.side;
		verdict.status = severity_name(problem->severity);
		snprintf(verdict.text, sizeof(verdict.text), "%s", shown->message);
	} else {
		judge_quiet(&verdict, view, rules, json_array_size(checked));
	}
	return json_pack("{so so so ss so so sb so}", "checked", checked, "unchecked", unchecked,
			 "missing", missing, "status", verdict.status, "blame",
			 make_text(side_name(side)), "text", make_text(verdict.text), "ended",
			 problem && !problem->active &&
				 rule_table[problem->key.rule]->nature == RULE_STATE,
			 "advice", make_text(verdict.advice));
}
