#include "analyzer/trackers/gpu/frames.h"

/* The flushes of one commit's rectangles come this close together. */
#define COMMIT_NS NS_PER_MS
/* A server that does not sleep has still begun another frame after one refresh at 60 Hz. */
#define UPDATE_NS (16 * NS_PER_MS)
/* More flushes than this with no flip between are a program that draws on the visible buffer. */
#define REPEATS_MAX 2
#define VBLANKS_NEEDED 30

static struct scanout *scanout_add(struct frames *frames)
{
	frames->scanouts[frames->count].id = -1;
	return &frames->scanouts[frames->count++];
}

static void set_scanout(struct frames *frames, const struct body *body)
{
	struct scanout *scanout = frames->scanouts;

	/* A nameless one is always alone, and its frames were most likely this one's. */
	while (scanout < frames->scanouts + frames->count && scanout->id >= 0 &&
	       scanout->id != (int32_t)body->scanout)
		scanout++;
	/* A trace that opens on 3D work and a change of buffer has begun in a run of flips. */
	if (!frames->count && frames->has_submits)
		scanout->flips = 1;
	if (scanout == frames->scanouts + frames->count)
		scanout_add(frames);
	scanout->id = (int32_t)body->scanout;
	scanout->flipped = true;
	scanout->resource_known = true;
	scanout->resource = body->resource;
	scanout->rectangle = body->rectangle;
}

static bool shows_corner(const struct scanout *scanout, const struct rectangle *flushed)
{
	return flushed->x - scanout->rectangle.x < scanout->rectangle.width &&
	       flushed->y - scanout->rectangle.y < scanout->rectangle.height;
}

static int fit(const struct scanout *scanout, const struct body *body)
{
	if (!scanout->resource_known || !body->has_resource)
		return 1;
	if (!body->resource || scanout->resource != body->resource)
		return 0;
	return shows_corner(scanout, &body->rectangle) ? 3 : 2;
}

/* Heads may show parts of one resource, or mirror it; the kernel flushes once for each. */
static struct scanout *flushed_scanout(struct frames *frames, const struct body *body)
{
	struct scanout *best = NULL;
	int best_fit = 0;

	if (!frames->count)
		return scanout_add(frames);
	for (struct scanout *at = frames->scanouts; at < frames->scanouts + frames->count; at++) {
		int at_fit = fit(at, body);

		if (at_fit > best_fit ||
		    (best && at_fit == best_fit && at->flush_queued_ns < best->flush_queued_ns)) {
			best = at;
			best_fit = at_fit;
		}
	}
	return best;
}

/* A server that draws on the visible buffer flushes each rectangle, and then sleeps. */
static bool in_same_update(const struct scanout *scanout, const struct command *flush,
			   const struct task *submitter, const struct body *body)
{
	bool stayed_awake = submitter->slept_ns && submitter->slept_ns < scanout->frame_queued_ns &&
			    flush->queued_ns - scanout->frame_queued_ns < UPDATE_NS;

	return flush->submitter.id == scanout->flush_tid && body->has_resource &&
	       (stayed_awake || flush->queued_ns - scanout->flush_queued_ns < COMMIT_NS) &&
	       memcmp(&body->rectangle, &scanout->flushed, sizeof(body->rectangle)) != 0;
}

/*
 * A compositor that flips between buffers never draws on the visible one, so its flush of that is
 * a repeat even if it comes with an upload. Weston makes one each time that it leaves idleness.
 */
static bool shows_something_new(struct scanout *scanout, const struct command *flush,
				const struct task *submitter, const struct body *body)
{
	bool unchanged = scanout->flips >= 2 || (scanout->shows_drawing && !scanout->drawn);

	if (!scanout->flipped && (in_same_update(scanout, flush, submitter, body) ||
				  (unchanged && ++scanout->repeats <= REPEATS_MAX)))
		return false;
	scanout->flips = scanout->flipped ? MIN(scanout->flips + 1, 2) : 0;
	scanout->shows_drawing = scanout->drawn;
	scanout->repeats = 0;
	scanout->frame_queued_ns = flush->queued_ns;
	scanout->flushed = body->rectangle;
	return true;
}

static void note_change(struct frames *frames, const struct command *command, bool names_scanout)
{
	for (struct scanout *at = frames->scanouts; at < frames->scanouts + frames->count; at++) {
		bool by_driver =
			!at->flush_pid || !command->owner.id || at->flush_pid == command->owner.id;

		at->flipped |= gpu_sets_scanout(command->type) && !names_scanout;
		at->drawn |= command->type == GPU_TRANSFER_TO_HOST_2D ||
			     (by_driver && (command->type == GPU_SUBMIT_3D ||
					    command->type == GPU_TRANSFER_TO_HOST_3D));
	}
}

void frames_queued(struct frames *frames, struct command *command, const struct task *submitter,
		   const struct body *body)
{
	struct scanout *scanout;

	frames->has_submits |= command->type == GPU_SUBMIT_3D;
	if (body->has_scanout)
		set_scanout(frames, body);
	else if (gpu_sets_scanout(command->type))
		frames_invalidate(frames);
	note_change(frames, command, body->has_scanout);
	scanout = command->type == GPU_RESOURCE_FLUSH ? flushed_scanout(frames, body) : NULL;
	command->scanout = -1;
	if (!scanout)
		return;
	if (shows_something_new(scanout, command, submitter, body))
		command->scanout = (int32_t)(scanout - frames->scanouts);
	scanout->flush_queued_ns = command->queued_ns;
	scanout->flush_tid = command->submitter.id;
	scanout->flush_pid = command->owner.id;
	scanout->flipped = scanout->drawn = false;
}

bool frames_answered(const struct frames *frames, const struct command *command,
		     struct frame *frame)
{
	if (command->scanout < 0 || gpu_is_error(command->reply))
		return false;
	*frame = (struct frame){ .index = command->scanout,
				 .scanout = frames->scanouts[command->scanout].id,
				 .time_ns = command->queued_ns + command->latency_ns,
				 .refresh_mhz = frames_refresh_mhz(
					 frames, &frames->scanouts[command->scanout]),
				 .interval_ns = UNKNOWN,
				 .owner = command->owner };
	return true;
}

/* The vblank timer stops when it is not needed, and its count then jumps or stands still. */
static void note_vblank(struct frames *frames, const struct event *event)
{
	uint32_t count;

	if (event->vblank.seq != frames->vblank_seq + 1 ||
	    event->time_ns - frames->vblank_ns > NS_PER_S / 10) {
		frames->vblank_from_ns = event->time_ns;
		frames->vblank_from_seq = event->vblank.seq;
	}
	frames->vblank_ns = event->time_ns;
	frames->vblank_seq = event->vblank.seq;
	count = frames->vblank_seq - frames->vblank_from_seq;
	if (count >= VBLANKS_NEEDED && event->time_ns - frames->vblank_from_ns >= count * NS_PER_MS)
		frames->vblank_hz = (uint32_t)((2 * count * NS_PER_S /
							(event->time_ns - frames->vblank_from_ns) +
						1) /
					       2);
}

void frames_note(struct frames *frames, const struct event *event)
{
	if (event->kind == EVENT_DISPLAY && event->display.scanout < GPU_SCANOUTS)
		frames->refresh_mhz[event->display.scanout] = event->display.refresh_mhz;
	else if (event->kind == EVENT_VBLANK && !event->vblank.crtc)
		note_vblank(frames, event);
}

uint32_t frames_refresh_mhz(const struct frames *frames, const struct scanout *scanout)
{
	uint32_t refresh_mhz = frames->refresh_mhz[MAX(scanout->id, 0)];

	return refresh_mhz || scanout->id > 0 ? refresh_mhz : 1000 * frames->vblank_hz;
}

void frames_invalidate(struct frames *frames)
{
	for (unsigned int i = 0; i < frames->count; i++)
		frames->scanouts[i].resource_known = false;
}
