#include "analyzer/hitches/slow.h"

#include <utlist.h>

/* A stream whose very pace is slow needs only this many frames, if they last this long. */
#define CRAWL_FRAMES 3
#define CRAWL_NS (2 * NS_PER_S)

/* A slow frame adds 1 to the slowness, and a quick one takes 2 away. The run ends at 0. */
void slow_note_quick(struct frame_stream *stream)
{
	stream->slowness = (unsigned int)excess(stream->slowness, 2);
	if (!stream->slowness)
		stream->slow = (struct slow_frames){ 0 };
}

/* While no display moves, slow submissions are computation on the GPU, and not frames. */
static bool a_display_has_moved(const struct hitches *hitches, uint64_t since_ns)
{
	const struct frame_stream *stream;

	DL_FOREACH(hitches->streams.list, stream)
		if (stream_is_display(stream) && stream->queued_ns > since_ns)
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
	hitch_facts_apply(&hitches->ledger.facts, &second);
	slow->cause_ns[frame->cause] = 0;
	slow->cause_ns[second.cause] += cause_ns;
	second.start_ns = frame->start_ns;
	second.duration_ns = frame->duration_ns;
	second.cause_ns = frame->cause_ns;
	*frame = second;
}

void slow_note_frame(struct hitches *hitches, struct frame_stream *stream, const struct walk *walk,
		     struct hitch frame)
{
	const uint64_t *cause_ns = walk->breakdown.cause_ns;
	uint64_t busy_ns = frame.duration_ns - cause_ns[CAUSE_IDLE] - cause_ns[CAUSE_UNKNOWN] -
			   cause_ns[CAUSE_VM_PAUSE];
	const struct gpu *gpu = &hitches->trackers->gpu;
	struct slow_frames *slow = &stream->slow, corrected;
	enum cause main = CAUSE_CPU;
	int32_t client;
	bool crawls;

	if (busy_ns <= hitches->config.slow_ns || busy_ns < frame.duration_ns / 4 * 3 ||
	    stream_is_starting(stream, frame.start_ns)) {
		slow_note_quick(stream);
		return;
	}
	stream->slowness = MIN(stream->slowness + 1, SLOW_RUN_FRAMES);
	if (!slow->frames++)
		slow->since_ns = frame.start_ns;
	for (enum cause cause = 0; cause <= CAUSE_IDLE; cause++) {
		slow->cause_ns[cause] += cause_ns[cause];
		if (cause < CAUSE_VM_PAUSE && slow->cause_ns[cause] > slow->cause_ns[main])
			main = cause;
	}
	slow->total_ns += frame.duration_ns;
	crawls = frame.pace_ns > hitches->config.slow_ns && stream->slowness >= CRAWL_FRAMES &&
		 slow->total_ns >= CRAWL_NS;
	if (!(slow_is_lasting(stream) || crawls) ||
	    breakdown_cause(&walk->breakdown, NULL) != main ||
	    (main == CAUSE_HOST && !a_display_has_moved(hitches, slow->since_ns)))
		return;
	frame.pace_ns = UNKNOWN;
	client = gap_explain(walk, main, &frame);
	/* A client that waits for another program, as an editor does for a build, is not slow. */
	if (frame.on_display && main == CAUSE_CPU && client && frame.waiter.process.id != client &&
	    !frame.software_rendering)
		return;
	frame.is_mixed = slow->cause_ns[main] <= slow->total_ns / 2;
	if (frame.is_mixed)
		frame.culprit = (struct actor){ 0 };
	slow->device_does_3d =
		gpu->devices[gpu_device_index(gpu, stream->device)]->frames.has_submits;
	stream->software_rendering |= frame.software_rendering;
	corrected = *slow;
	apply_facts(hitches, &corrected, &frame);
	hitches->slow(hitches->context, &corrected, &frame);
}
