#include "analyzer/hitches/verdict/slow.h"

#include <utlist.h>

#include "analyzer/hitches/time/culprit.h"

/* As many as it takes for the median interval, and so the pace, to follow. */
#define RUN_FRAMES (STREAM_INTERVALS / 2 + 1)
/* A stream whose very pace is slow needs only this many frames, if they last this long. */
#define CRAWL_FRAMES 3
#define CRAWL_NS (2 * NS_PER_S)

/* A slow frame adds 1 to the slowness, and a quick one takes 2 away. The run ends at 0. */
void slow_note_quick(struct frame_stream *stream)
{
	struct account *account = stream->account;

	account->slowness = (unsigned int)excess(account->slowness, 2);
	if (!account->slowness)
		account->slow = (struct slow_frames){ 0 };
}

/* While no display moves, slow submissions are computation on the GPU, and not frames. */
static bool a_display_has_moved(const struct hitches *hitches, uint64_t since_ns)
{
	const struct frame_stream *stream;

	DL_FOREACH(hitches->streams.list, stream)
		if (stream_is_display(stream) && stream_frame(stream, 0)->queued_ns > since_ns)
			return true;
	return false;
}

/* The facts come after the frames that they are about, so take those of the last second. */
static void apply_facts(const struct hitches *hitches, struct slow_frames *slow,
			struct hitch *frame)
{
	struct hitch second = *frame;
	uint64_t cause_ns = slow->cause_ns[frame->cause];

	second.start_ns = excess(hitches->trackers->timeline.now_ns, NS_PER_S);
	second.duration_ns = NS_PER_S;
	second.cause_ns = (uint64_t)((double)cause_ns / (double)slow->total_ns * NS_PER_S);
	withheld_apply(&hitches->evidence.withheld, &second);
	slow->cause_ns[frame->cause] = 0;
	slow->cause_ns[second.cause] += cause_ns;
	second.start_ns = frame->start_ns;
	second.duration_ns = frame->duration_ns;
	second.cause_ns = frame->cause_ns;
	*frame = second;
}

static void report(struct hitches *hitches, struct frame_stream *stream,
		   const struct breakdown *breakdown, enum cause main, struct hitch *frame)
{
	const struct gpu *gpu = &hitches->trackers->gpu;
	struct account *account = stream->account;
	struct slow_frames slow = account->slow;
	int32_t client;

	frame->pace_ns = UNKNOWN;
	frame->is_slow_frame = true;
	client = culprit_explain(breakdown, main, hitches->trackers, frame);
	/* A client that waits for another program, as an editor does for a build, is not slow. */
	if ((frame->on_display ? client && frame->waiter.process.id != client :
				 !stream->submits && client) &&
	    main == CAUSE_CPU && !frame->software_rendering)
		return;
	frame->unexplained = frame->state == STEP_UNKNOWN;
	frame->is_mixed = slow.cause_ns[main] <= (slow.total_ns - slow.cause_ns[CAUSE_IDLE]) / 2;
	if (frame->is_mixed)
		frame->culprit = (struct actor){ 0 };
	slow.device_does_3d =
		gpu->devices[gpu_device_index(gpu, stream->device)]->frames.has_submits;
	account->software_rendering |= frame->software_rendering;
	if (hitch_end_ns(frame) >= account->slow.stacks_ns + NS_PER_S) {
		account->slow.stacks_ns = hitch_end_ns(frame);
		hitches->listener.stacks_wanted(hitches->listener.context, frame);
	}
	apply_facts(hitches, &slow, frame);
	hitches->listener.slow(hitches->listener.context, &slow, frame);
}

void slow_note_frame(struct hitches *hitches, struct frame_stream *stream,
		     const struct breakdown *breakdown, const struct gap *gap)
{
	struct hitch frame = gap->hitch;
	const uint64_t *cause_ns = breakdown->cause_ns;
	uint64_t left_ns = frame.duration_ns - cause_ns[CAUSE_IDLE] - cause_ns[CAUSE_VM_PAUSE];
	struct account *account = stream->account;
	struct slow_frames *slow = &account->slow;
	enum cause main = CAUSE_CPU;

	/* In a long gap, unknown time is more likely history that has been overwritten. */
	if (frame.duration_ns >= CRAWL_NS)
		left_ns -= breakdown->state_ns[STEP_UNKNOWN];
	/* Frames that are not regular are redraws, unless they come as fast as they can. */
	if (left_ns <= hitches->config.slow_ns || gap->rests || stream_is_starting(stream) ||
	    left_ns < frame.duration_ns / 4 * (gap->verdict <= GAP_UNEVEN ? 3 : 1)) {
		/* Bursts of drawing with rests between them do not add up to a low rate. */
		if (gap->verdict == GAP_IDLE && cause_ns[CAUSE_IDLE] > frame.duration_ns / 2)
			account->slowness = 0;
		slow_note_quick(stream);
		return;
	}
	account->slowness = MIN(account->slowness + 1, RUN_FRAMES);
	hitches->suffered_ns[breakdown_cause(breakdown, NULL)] = hitch_end_ns(&frame);
	if (!slow->frames++)
		slow->since_ns = frame.start_ns;
	for (enum cause cause = 0; cause <= CAUSE_IDLE; cause++) {
		slow->cause_ns[cause] += cause_ns[cause];
		if (cause != CAUSE_VM_PAUSE && cause != CAUSE_IDLE &&
		    slow->cause_ns[cause] > slow->cause_ns[main])
			main = cause;
	}
	slow->total_ns += frame.duration_ns;
	if ((account->slowness == RUN_FRAMES ||
	     (frame.pace_ns > hitches->config.slow_ns && account->slowness >= CRAWL_FRAMES &&
	      slow->total_ns >= CRAWL_NS)) &&
	    breakdown_cause(breakdown, NULL) == main &&
	    (main != CAUSE_HOST || a_display_has_moved(hitches, slow->since_ns)))
		report(hitches, stream, breakdown, main, &frame);
}
