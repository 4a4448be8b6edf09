/* Rules on what a person sees: hitch, low-frame-rate. analyzer/hitches does the finding. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "analyzer/hitches/words.h"
#include "analyzer/host/describe.h"
#include "analyzer/rules/rules.h"

/* One finding for each cause and culprit. A pool of numbered threads is one culprit. */
static struct subject subject_of(const struct hitch *hitch)
{
	struct subject subject = rule_subject(-1, &hitch->culprit.thread);

	for (size_t end = strlen(subject.name);
	     end > 1 && isdigit((unsigned char)subject.name[end - 1]);)
		subject.name[--end] = 0;
	subject.number[0] = hitch->cause;
	subject.number[1] = hitch->state == STEP_UNKNOWN;
	return subject;
}

static struct occurrence occurrence_of(const struct hitch *hitch, const struct hitch_words *advice)
{
	struct occurrence occurrence = { .subject = subject_of(hitch),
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

/* A hang, a pause or a CPU hog that has a finding already is not reported twice. */
static struct finding *finding_of_cause(const struct rule_run *run, const struct hitch *hitch)
{
	struct finding_key key = { hitch->cause == CAUSE_CPU_WAIT ? RULE_GUEST_DELAY :
								    RULE_VM_PAUSE,
				   rule_subject(-1, &hitch->culprit.thread) };
	struct finding *finding = findings_find(run->rules->findings, &key);

	if (hitch->cause == CAUSE_HOST)
		return rules_host_hang(run->rules, hitch->device, hitch->start_ns);
	if (hitch->cause != CAUSE_CPU_WAIT && hitch->cause != CAUSE_VM_PAUSE)
		return NULL;
	return finding && finding->last_ns > hitch->start_ns ? finding : NULL;
}

static const struct hitch *find_hitch(const struct hitch_list *list, uint64_t serial)
{
	for (unsigned int i = 0; i < list->count; i++)
		if (list->items[i]->serial == serial)
			return list->items[i];
	return NULL;
}

static bool froze_the_stream_of(const struct hitch *hitch, const struct hitch *other)
{
	for (unsigned int i = 0; i < hitch->stream_count; i++)
		if (hitch->streams[i].id == other->streams[0].id)
			return true;
	return !strcmp(hitch_subject(hitch).s, hitch_subject(other).s);
}

/* Adds @hitch to @sum. Returns the one to describe: a freeze that goes on, or else the longest. */
static const struct hitch *add_to_sum(struct hitch_sum *sum, const struct hitch *hitch,
				      const struct hitch_list *kept)
{
	const struct hitch *before = find_hitch(kept, sum->longest_serial);

	if (!hitch->ended)
		return hitch;
	if (hitch->duration_ns <= sum->longest_ns) {
		sum->many_streams |= before && !froze_the_stream_of(hitch, before);
		return before ? before : hitch;
	}
	sum->many_streams |= before && !froze_the_stream_of(before, hitch);
	sum->longest_serial = hitch->serial;
	sum->longest_ns = hitch->duration_ns;
	return hitch;
}

static struct hitch_words headline_of(const struct hitch *shown, const struct hitch_sum *sum,
				      uint64_t count)
{
	struct hitch_words headline = hitch_sentence(shown, "froze");

	if (count > 1 && shown->ended && sum->many_streams)
		snprintf(headline.s, sizeof(headline.s),
			 "%.64s froze for %.16s, the worst of %" PRIu64 " like it: %.180s",
			 hitch_subject(shown).s, text_duration(sum->longest_ns).s, count,
			 hitch_why(shown, false).s);
	else if (count > 1 && shown->ended)
		snprintf(headline.s, sizeof(headline.s),
			 "%.64s froze %" PRIu64 " times, for up to %.16s: %.190s",
			 hitch_subject(shown).s, count, text_duration(sum->longest_ns).s,
			 hitch_why(shown, false).s);
	return headline;
}

static void hitch_found(const struct rule_run *run, const struct hitch *hitch, bool is_new,
			const struct hitch_list *longest)
{
	struct finding_key key = { run->id, subject_of(hitch) };
	struct finding *finding = finding_of_cause(run, hitch);
	uint64_t frozen_ns = hitch->ended ? excess(hitch->duration_ns, hitch->reported_ns) : 0;
	struct hitch_sum sum = { 0 };
	struct occurrence occurrence;
	const struct hitch *shown;
	struct hitch_words advice;

	/* A freeze may change its cause as it goes on. */
	is_new |= rules_withdraw_hitch(run->rules, hitch, finding ? NULL : &key.subject);
	if (finding) {
		finding->folded += is_new;
		/* A pause has counted its own length. */
		finding->frozen_ns += hitch->cause == CAUSE_VM_PAUSE ? 0 : frozen_ns;
		return;
	}
	finding = findings_find(run->rules->findings, &key);
	if (finding)
		sum = finding->worst.occurrence.hitches;
	shown = add_to_sum(&sum, hitch, longest);
	advice = hitch_advice(shown);
	occurrence = occurrence_of(shown, &advice);
	occurrence.subject = key.subject;
	occurrence.hitches = sum;
	occurrence.since_ns = hitch->start_ns;
	occurrence.until_ns = hitch_end_ns(hitch);
	occurrence.hitch = hitch->serial;
	occurrence.lasts = !hitch->ended;
	/* Each message sums up all before it, so the latest is the one to show. */
	occurrence.weight = finding ? finding->worst.occurrence.weight + 1 : 1;
	occurrence.continues = !is_new;
	occurrence.minor = hitch->state == STEP_UNKNOWN;
	occurrence_note(&occurrence, "longest_ns", MAX(sum.longest_ns, shown->duration_ns));
	occurrence_note(&occurrence, "cause_ns", shown->cause_ns);
	finding = rule_report(run, &occurrence, "%s\n%s",
			      headline_of(shown, &sum, finding ? finding->count + is_new : 1).s,
			      shown->doubt ? shown->doubt : from_host_log(run, shown).s);
	finding->frozen_ns += frozen_ns;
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
	.hitch = hitch_found,
};

/* "computing 88%, waiting for the host 9%", for the causes that matter. */
static struct hitch_words time_by_cause(const struct slow_frames *slow)
{
	static const char *const doing[] = {
		[CAUSE_CPU] = "computing",	   [CAUSE_CPU_WAIT] = "waiting for a CPU",
		[CAUSE_IO] = "waiting for I/O",	   [CAUSE_THROTTLED] = "throttled",
		[CAUSE_STOPPED] = "stopped",	   [CAUSE_HOST] = "waiting for the host",
		[CAUSE_VM_PAUSE] = "paused",	   [CAUSE_UNKNOWN] = "unknown",
		[CAUSE_IDLE] = "waiting by choice"
	};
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

static void frames_slow(const struct rule_run *run, const struct slow_frames *slow,
			const struct hitch *frame)
{
	double rate = (double)slow->frames * NS_PER_S / (double)slow->total_ns;
	struct hitch_words advice = hitch_advice(frame);
	struct occurrence occurrence = occurrence_of(frame, &advice);
	struct finding *finding = finding_of_cause(run, frame);

	if (finding || !hitch_in_focus(frame, &run->trackers->tasks))
		return;
	if (frame->cause == CAUSE_CPU && !frame->software_rendering && !slow->device_does_3d)
		occurrence.advice =
			"No 3D work has reached the GPU, so it is drawing in software. Give "
			"the VM a 3D device and the guest a driver for it, or lower the "
			"resolution.";
	occurrence.subject = slow_subject(run, frame);
	occurrence.since_ns = slow->since_ns;
	occurrence.weight = (double)slow->total_ns;
	occurrence_note(&occurrence, "rate", rate);
	occurrence_note(&occurrence, "frames", slow->frames);
	occurrence_note(&occurrence, "cause_share",
			(double)slow->cause_ns[frame->cause] / (double)slow->total_ns);
	finding = rule_report(
		run, &occurrence, "%s %s only %.*f frames a second: %s\nA frame takes %s: %s. %s",
		hitch_subject(frame).s, frame->on_display ? "shows" : "draws", rate < 9.95, rate,
		hitch_why(frame, true).s, text_duration(slow->total_ns / slow->frames).s,
		time_by_cause(slow).s, frame->doubt ? frame->doubt : from_host_log(run, frame).s);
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
