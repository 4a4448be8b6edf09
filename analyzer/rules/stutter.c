/* Rules on what a person sees: hitch, input-lag, low-frame-rate. analyzer/hitches finds them. */
#include <inttypes.h>
#include <stdio.h>

#include "analyzer/hitches/words.h"
#include "analyzer/host/describe.h"
#include "analyzer/rules/rules.h"

static struct occurrence occurrence_of(const struct hitch *hitch, const struct hitch_words *advice)
{
	struct occurrence occurrence = { .subject.device = -1,
					 .minor = hitch->unexplained,
					 .side = hitch_side(hitch),
					 .command = hitch->command.type,
					 .task = hitch->culprit.process,
					 .advice = advice->s };

	/* For a wait for a CPU, the task is the one that renice and taskset need. */
	if (hitch->cause == CAUSE_CPU_WAIT)
		occurrence.task = hitch->culprit.thread;
	return occurrence;
}

/* What QEMU's log adds, as a sentence; or nothing. */
static struct host_clause from_host_log(const struct rule_run *run, const struct hitch *hitch)
{
	struct host_clause clause = { "" }, sentence = { "" };

	if (hitch->cause == CAUSE_HOST)
		clause = host_describe(&hitch->command, run->now_ns);
	if (clause.s[0])
		snprintf(sentence.s, sizeof(sentence.s), "By the host's log, %.200s.",
			 clause.s + strlen("; "));
	return sentence;
}

/* A hang, a pause, a deadlock or a steady hog that has a finding already is not reported twice. */
static struct finding *finding_of_cause(const struct rule_run *run, const struct hitch *hitch)
{
	struct finding_key key = { RULE_VM_PAUSE, { .device = -1 } };
	struct finding *finding;

	if (hitch->state == STEP_HOST)
		return rules_host_hang(run->rules, hitch->device, hitch->start_ns);
	if (hitch->state == STEP_RUNNABLE && !hitch->presses)
		key = (struct finding_key){ RULE_GUEST_DELAY,
					    rule_subject(-1, &hitch->culprit.thread) };
	else if (hitch->state == STEP_LOCKED)
		key = (struct finding_key){ RULE_DEADLOCK,
					    rule_subject(-1, &hitch->waiter.process) };
	else if (hitch->state != STEP_VM_PAUSE)
		return NULL;
	finding = findings_find(run->rules->findings, &key);
	return finding && finding->last_ns > hitch->start_ns ? finding : NULL;
}

static bool is_of_rule(const struct rule_run *run, const struct hitch *hitch)
{
	return (run->id == RULE_INPUT_LAG) == (hitch->presses != 0);
}

static void hitch_stored(const struct rule_run *run, const struct hitch *hitch)
{
	struct finding *finding = finding_of_cause(run, hitch);
	struct rules *rules = run->rules;
	struct hitch_group evicted;

	if (!is_of_rule(run, hitch))
		return;
	/* One long wait for a CPU is this very hitch, however long it was. */
	if (finding && finding->key.rule == RULE_GUEST_DELAY && finding->count == 1 &&
	    finding->first_ns + known_or_zero(hitch->pace_ns) >= hitch->start_ns) {
		findings_delete(&rules->findings, finding);
	} else if (finding) {
		finding->folded++;
		/* A pause has counted its own length. */
		finding->frozen_ns += hitch->cause == CAUSE_VM_PAUSE ? 0 : hitch->duration_ns;
		return;
	}
	rules->totals[run->id][hitch->unexplained ? SEVERITY_ADVICE : SEVERITY_WARNING]++;
	if (!store_add_to_group(&rules->hitches->store, hitch, &evicted))
		return;
	rules->evicted[evicted.kind.is_lag ? RULE_INPUT_LAG : RULE_HITCH]
		      [evicted.kind.unexplained ? SEVERITY_ADVICE : SEVERITY_WARNING] +=
		evicted.count;
	rules->trackers->anomalies.findings_evicted++;
}

static struct hitch_words headline_of(const struct rule_run *run, const struct hitch_group *group)
{
	const struct hitch *shown = group->shown;
	struct hitch_words headline = hitch_sentence(shown, "froze");
	struct text longest = text_duration(group->longest_ns);

	if (shown->ended && shown->presses)
		snprintf(headline.s, sizeof(headline.s),
			 "%" PRIu64 " of %" PRIu64 " presses took %s%.16s to show: %.420s",
			 group->presses, MAX(run->hitches->press_count, group->presses),
			 group->presses > 1 ? "up to " : "", longest.s, hitch_why(shown, false).s);
	else if (group->count > 1 && shown->ended && group->many_streams)
		snprintf(headline.s, sizeof(headline.s),
			 "%.64s froze for %.16s, the worst of %" PRIu64 " like it: %.370s",
			 hitch_subject(shown).s, longest.s, group->count,
			 hitch_why(shown, false).s);
	else if (group->count > 1 && shown->ended)
		snprintf(headline.s, sizeof(headline.s),
			 "%.64s froze %" PRIu64 " times, for up to %.16s: %.370s",
			 hitch_subject(shown).s, group->count, longest.s,
			 hitch_why(shown, false).s);
	return headline;
}

static void derive_group(const struct rule_run *run, const struct hitch_group *group)
{
	const struct hitch *shown = group->shown;
	struct hitch_words advice = hitch_advice(shown);
	struct occurrence occurrence = occurrence_of(shown, &advice);
	struct finding *finding;

	memcpy(occurrence.subject.name, group->kind.culprit, TASK_NAME_SIZE);
	occurrence.subject.number[0] = group->kind.cause;
	occurrence.subject.number[1] = group->kind.unexplained;
	occurrence.since_ns = group->first_ns;
	occurrence.until_ns = group->last_ns;
	occurrence.lasts = !shown->ended;
	occurrence_note(&occurrence, "longest_ns", group->longest_ns);
	occurrence_note(&occurrence, "cause_ns", shown->cause_ns);
	if (shown->presses)
		occurrence_note(&occurrence, "presses", group->presses);
	finding = rule_derive(run, &occurrence, group->count, "%s\n%s", headline_of(run, group).s,
			      shown->doubt ? shown->doubt : from_host_log(run, shown).s);
	finding->frozen_ns = group->frozen_ns;
}

/* The stored hitches make the findings, together with those that are still going on. */
static void hitches_derive(const struct rule_run *run)
{
	const struct hitches *hitches = run->hitches;
	struct hitch_group groups[HITCH_GROUPS_MAX + GAPS_MAX];
	unsigned int count = hitches->store.group_count;

	memcpy(groups, hitches->store.groups, count * sizeof(*groups));
	for (const struct hitch *hitch = hitches->current;
	     hitch && hitch < hitches->current + hitches->current_count; hitch++) {
		struct hitch_group *group = hitch_groups_find(groups, count, hitch);

		if (finding_of_cause(run, hitch))
			continue;
		if (group == groups + count)
			groups[count++] = (struct hitch_group){ 0 };
		hitch_group_add(group, hitch);
	}
	for (unsigned int i = 0; i < count; i++)
		if (is_of_rule(run, groups[i].shown))
			derive_group(run, &groups[i]);
}

const struct rule rule_hitch = {
	.name = "hitch",
	.severity = SEVERITY_WARNING,
	.summary = "A display or a program that was drawing at a pace freezes, and not by choice.",
	.advice = "Each hitch has a cause and a path, which say what the frame was waiting for.",
	.settings = { [HITCH_MIN] = { "min", SETTING_NS, 100 * NS_PER_MS },
		      [HITCH_PACES] = { "ratio", SETTING_COUNT, 3 } },
	.nature = RULE_INCIDENT,
	.needs = NEED_GPU | NEED_SCHED | NEED_WAKERS,
	.outright = true,
	.stored = hitch_stored,
	.derive = hitches_derive,
};

const struct rule rule_input_lag = {
	.name = "input-lag",
	.severity = SEVERITY_WARNING,
	.summary = "A press of a key or button is slow to show on the screen, and not by choice.",
	.advice = "Each late press has a cause and a path, which say what it was waiting for.",
	.settings = { [HITCH_MIN] = { "min", SETTING_NS, 200 * NS_PER_MS } },
	.nature = RULE_INCIDENT,
	.needs = NEED_GPU | NEED_SCHED | NEED_WAKERS,
	.needs_input = true,
	.outright = true,
	.stored = hitch_stored,
	.derive = hitches_derive,
};

/* "88% computing, 9% waiting for the host", for the causes that matter. */
static struct hitch_words time_by_cause(const struct slow_frames *slow)
{
	static const char *const doing[] = { [CAUSE_CPU] = "computing",
					     [CAUSE_CPU_WAIT] = "waiting for a CPU",
					     [CAUSE_IO] = "waiting for I/O",
					     [CAUSE_THROTTLED] = "throttled",
					     [CAUSE_MEMORY] = "waiting for memory",
					     [CAUSE_BLOCKED] = "blocked",
					     [CAUSE_STOPPED] = "stopped",
					     [CAUSE_HOST] = "waiting for the host",
					     [CAUSE_VM_PAUSE] = "paused",
					     [CAUSE_UNKNOWN] = "unknown",
					     [CAUSE_IDLE] = "waiting by choice" };
	struct hitch_words words = { "" };
	size_t used = 0;

	for (size_t cause = 0; cause < ARRAY_SIZE(doing); cause++)
		if (slow->cause_ns[cause] >= slow->total_ns / 50)
			used += (size_t)snprintf(words.s + used, sizeof(words.s) - used,
						 "%s%.0f%% %s", used ? ", " : "",
						 100.0 * (double)slow->cause_ns[cause] /
							 (double)slow->total_ns,
						 doing[cause]);
	return words;
}

/*
 * A slow client slows its display, and the main cause may change from frame to frame. All that is
 * one finding, which the stream that has been slow for the longest describes.
 */
static struct subject slow_subject(const struct rule_run *run, const struct hitch *frame)
{
	struct subject subject = rule_subject(-1, &frame->own.process);

	for (const struct finding *at = run->rules->findings; at; at = at->hh.next)
		if (at->key.rule == run->id && at->active &&
		    (frame->on_display || at->key.subject.number[0]))
			return at->key.subject;
	subject.number[0] = frame->on_display;
	return subject;
}

/* A hog that makes hitches makes slow frames too, in which it may not have had most of the time. */
static bool hog_has_finding(const struct rule_run *run, const struct hitch *frame)
{
	for (const struct finding *at = run->rules->findings; at; at = at->hh.next)
		if (frame->cause == CAUSE_CPU_WAIT && at->active &&
		    at->severity > SEVERITY_ADVICE &&
		    (at->key.rule == RULE_GUEST_DELAY ||
		     (at->key.rule == RULE_HITCH && at->key.subject.number[0] == CAUSE_CPU_WAIT)) &&
		    at->latest.occurrence.task.id &&
		    (!frame->culprit.thread.id ||
		     !strcmp(frame->culprit.thread.name, at->latest.occurrence.task.name)))
			return true;
	return false;
}

static void frames_slow(const struct rule_run *run, const struct slow_frames *slow,
			const struct hitch *frame)
{
	double rate = (double)slow->frames * NS_PER_S / (double)slow->total_ns;
	struct finding *finding = finding_of_cause(run, frame);
	struct occurrence occurrence;
	struct hitch whole = *frame;
	struct hitch_words advice;

	if (finding || hog_has_finding(run, frame) || !hitch_in_focus(frame, &run->trackers->tasks))
		return;
	if (frame->unexplained) {
		snprintf(run->rules->slow_doubt.text, sizeof(run->rules->slow_doubt.text),
			 "%.64s %s only %.*f frames a second, and the trace does not show whether "
			 "by choice",
			 hitch_subject(frame).s, frame->on_display ? "showed" : "drew", rate < 9.95,
			 rate);
		run->rules->slow_doubt.time_ns = run->now_ns;
		return;
	}
	/* Its stacks are those of the whole run. */
	whole.start_ns = slow->since_ns;
	whole.duration_ns = hitch_end_ns(frame) - slow->since_ns;
	advice = hitch_advice(frame->cause == CAUSE_CPU ? &whole : frame);
	occurrence = occurrence_of(frame, &advice);
	if (frame->cause == CAUSE_CPU && !frame->software_rendering && !slow->device_does_3d)
		occurrence.advice =
			"No 3D work has reached the GPU, so it is drawing in software. Give "
			"the VM a 3D device and the guest a driver for it, or lower the "
			"resolution.";
	occurrence.subject = slow_subject(run, frame);
	occurrence.since_ns = slow->since_ns;
	/* A frame that shows whom to blame tells more than a somewhat later one that does not. */
	occurrence.weight = (double)slow->total_ns * (frame->culprit.thread.id ? 1.25 : 1);
	occurrence_note(&occurrence, "rate", rate);
	occurrence_note(&occurrence, "frames", slow->frames);
	occurrence_note(&occurrence, "cause_share",
			(double)slow->cause_ns[frame->cause] / (double)slow->total_ns);
	finding = rule_report(run, &occurrence,
			      "%s %s only %.*f frames a second for %s: %s\nA frame took %s: %s. %s",
			      hitch_subject(frame).s, frame->on_display ? "showed" : "drew",
			      rate < 9.95, rate, text_duration(slow->total_ns).s,
			      hitch_why(&whole, false).s,
			      text_duration(slow->total_ns / slow->frames).s, time_by_cause(slow).s,
			      frame->doubt ? frame->doubt : from_host_log(run, frame).s);
	finding->frozen_ns += excess(frame->duration_ns, NS_PER_S / MAX(run->setting[LOW_RATE], 1));
}

const struct rule rule_low_frame_rate = {
	.name = "low-frame-rate",
	.severity = SEVERITY_WARNING,
	.summary = "A display or a program draws few frames a second, and not by choice.",
	.advice = "The finding says where the time of a frame goes.",
	.settings = { [LOW_RATE] = { "rate", SETTING_COUNT, 20 } },
	.nature = RULE_PATTERN,
	.needs = NEED_GPU | NEED_SCHED | NEED_WAKERS,
	.slow = frames_slow,
};
