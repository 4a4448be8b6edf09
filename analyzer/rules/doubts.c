#include "analyzer/rules/doubts.h"

#include "analyzer/hitches/books/books.h"
#include "analyzer/hitches/words.h"

/* A trace may end in the middle of any command, but seldom of one that has taken this long. */
#define UNANSWERED_NS (100 * NS_PER_MS)
/* After this many prompt fences in a row, a context is more likely drawing than idle. */
#define PROMPT_FENCES_MIN 8

/* In the order of enum need. The words are for a kind that is absent, and for one with holes. */
static const struct {
	const char *absent, *holes;
} needs[NEED_KINDS] = {
	{ NULL, "The events of at least one CPU are missing" },
	{ "No virtio-gpu command was recorded",
	  "Some virtio-gpu commands are missing from the trace" },
	{ "The host's replies (virtio_gpu_cmd_response) were not recorded",
	  "Some of the host's replies are missing from the trace" },
};

unsigned int doubts_missing(const struct timeline *timeline, uint64_t start_ns)
{
	unsigned int missing = ~(timeline->recorded | NEED_CPUS);

	for (int kind = 0; kind < NEED_KINDS; kind++)
		if (timeline->hole_end_ns[kind] > start_ns)
			missing |= 1U << kind;
	return missing;
}

static bool explain_missing(struct verdict_words *doubt, const struct timeline *timeline,
			    uint64_t start_ns)
{
	unsigned int missing = doubts_missing(timeline, start_ns) & (NEED_CPUS | NEED_GPU);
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
	snprintf(doubt->text, sizeof(doubt->text), "%s, so a hang cannot be ruled out", words);
	doubt->advice = RECORD_WHOLE;
	return true;
}

/* A live run goes on to see what becomes of a command. A file does not. */
static bool explain_unanswered(struct verdict_words *doubt, const struct rules *rules,
			       const struct device *device, unsigned int index)
{
	const struct timeline *timeline = &rules->trackers->timeline;
	const struct pairing *pairing = &device->queues[index].pairing;
	const struct command *oldest = pairing_oldest(pairing, true);
	uint64_t silent_ns;

	if (pairing->batch_ns && timeline->now_ns - pairing->last_reply_ns >= UNANSWERED_NS) {
		snprintf(doubt->text, sizeof(doubt->text),
			 "The host has answered commands whose replies the guest has not been seen "
			 "to handle for %s",
			 text_duration(timeline->now_ns - pairing->last_reply_ns).s);
		doubt->advice = RECORD_WHOLE;
		return true;
	}
	if (!oldest || (timeline->has_heartbeat && pairing_replies_trusted(pairing)) ||
	    (index == GPU_CURSOR && gpu_ignores_cursor(device)))
		return false;
	silent_ns = timeline->now_ns - MAX(oldest->queued_ns, pairing->last_reply_ns);
	/* With only the GPU's events, a trace falls silent as soon as a hang has filled the ring.
	 */
	if (silent_ns < UNANSWERED_NS && (!pairing->full_since_ns || rules->trackers->sched.traced))
		return false;
	snprintf(doubt->text, sizeof(doubt->text),
		 "The trace ends with %s unanswered for %s, so a hang cannot be ruled out",
		 gpu_command_name(oldest->type).s, text_duration(silent_ns).s);
	doubt->advice = "Record for longer, with sched_switch and sched_waking and no filter. With "
			"only the GPU's events, a trace ends where a hang begins.";
	return true;
}

static bool explain_open_fence(struct verdict_words *doubt, const struct rules *rules,
			       const struct device *device)
{
	const struct pending *pending;

	DL_FOREACH(device->queues[GPU_CONTROL].pairing.lists[PENDING_FENCED], pending) {
		const struct command *command = &pending->command;
		uint64_t open_ns = rules->trackers->timeline.now_ns - command->queued_ns;

		if (open_ns < rules->config.settings[RULE_FENCE_OVERDUE][OVERDUE_AFTER])
			break;
		if (!command->may_park || command_is_parked(command) ||
		    command->context >= GPU_CONTEXT_IDS_MAX ||
		    device->prompt_fences[command->context] < PROMPT_FENCES_MIN)
			continue;
		snprintf(doubt->text, sizeof(doubt->text),
			 "A fence of %s has been open for %s, which may be a hang or on purpose",
			 who_name(&command->owner).s, text_duration(open_ns).s);
		doubt->advice = "Start vgpumon before that program, so that it sees what kind of "
				"context it has, or record the dma_fence events too.";
		return true;
	}
	return false;
}

static bool explain_pending(struct verdict_words *doubt, const struct rules *rules)
{
	const struct device *device = NULL;

	while ((device = gpu_next_device(&rules->trackers->gpu, device)))
		if (explain_unanswered(doubt, rules, device, GPU_CONTROL) ||
		    explain_unanswered(doubt, rules, device, GPU_CURSOR) ||
		    explain_open_fence(doubt, rules, device))
			return true;
	return false;
}

/* A hitch that is only advice is one that the trace cannot tell from idleness. */
static bool explain_gap(struct verdict_words *doubt, const struct rules *rules, uint64_t start_ns)
{
	for (const struct finding *at = rules->findings; at; at = at->hh.next) {
		if (at->key.rule != RULE_HITCH || at->last_ns < start_ns)
			continue;
		snprintf(doubt->text, sizeof(doubt->text), "%s", at->worst.message);
		doubt->advice = at->worst.advice;
		doubt->finding = at;
		return true;
	}
	if (!rules->slow_doubt.time_ns || rules->slow_doubt.time_ns < start_ns)
		return false;
	snprintf(doubt->text, sizeof(doubt->text), "%s", rules->slow_doubt.text);
	doubt->advice = RECORD_WHOLE;
	return true;
}

/* Time in which a moving stream stood still, and which could not be judged. */
static bool explain_still(struct verdict_words *doubt, const struct hitches *hitches,
			  uint64_t start_ns, uint64_t first_slot)
{
	for (const struct frame_stream *at = hitches->streams.list; at; at = at->next) {
		struct spell stills[STILLS_KEPT + 1] = { 0 };
		uint64_t time_ns[TIME_KINDS] = { 0 };

		books_sum_time(hitches, at, first_slot, time_ns, stills);
		if (!time_ns[TIME_UNEXPLAINED] || !stream_is_shown(at, &hitches->trackers->tasks))
			continue;
		snprintf(doubt->text, sizeof(doubt->text),
			 "%s was still for %s, and the trace does not show whether by choice",
			 hitch_subject(&(struct hitch){ .on_display = stream_is_display(at),
							.own = at->own })
				 .s,
			 text_duration(time_ns[TIME_UNEXPLAINED]).s);
		doubt->advice = RECORD_WHOLE;
		return true;
	}
	if (!hitches->streams.refused_ns || hitches->streams.refused_ns < start_ns)
		return false;
	snprintf(doubt->text, sizeof(doubt->text),
		 "More programs were drawing or stalling at once than can be watched, so a freeze "
		 "may have been missed");
	return true;
}

bool doubts_find(struct verdict_words *doubt, const struct rules *rules, uint64_t start_ns,
		 uint64_t first_slot)
{
	return explain_missing(doubt, &rules->trackers->timeline, start_ns) ||
	       explain_pending(doubt, rules) || explain_gap(doubt, rules, start_ns) ||
	       explain_still(doubt, rules->hitches, start_ns, first_slot);
}
