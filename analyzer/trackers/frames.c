#include "analyzer/trackers/frames.h"

/* A longer gap with nothing to explain it is idleness, however slow the frames before it were. */
#define IDLE_NS NS_PER_S
#define MEDIAN_NEEDS 3

const struct rolling_shape frame_shape = { sizeof(struct frame_figures), 1 };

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
	if (scanout == frames->scanouts + frames->count)
		scanout_add(frames);
	scanout->id = (int32_t)body->scanout;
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

void frames_queued(struct frames *frames, struct command *command, const struct body *body)
{
	struct scanout *scanout;

	if (body->has_scanout)
		set_scanout(frames, body);
	else if (gpu_sets_scanout(command->type))
		frames_invalidate(frames);
	scanout = command->type == GPU_RESOURCE_FLUSH ? flushed_scanout(frames, body) : NULL;
	command->scanout = scanout ? (int32_t)(scanout - frames->scanouts) : -1;
	if (scanout) {
		scanout->flush_queued_ns = command->queued_ns;
		scanout->owner = command->owner;
	}
}

static uint64_t median_ns(const struct scanout *scanout)
{
	size_t count = MIN(scanout->interval_count, FRAMES_RECENT);
	uint64_t sorted[FRAMES_RECENT];

	if (count < MEDIAN_NEEDS)
		return UNKNOWN;
	for (size_t i = 0; i < count; i++) {
		size_t at = i;

		for (; at && sorted[at - 1] > scanout->intervals_ns[i]; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = scanout->intervals_ns[i];
	}
	return sorted[count / 2];
}

static void judge(struct scanout *scanout, struct frame *frame)
{
	uint64_t interval_ns = frame->time_ns - scanout->frame_ns, usual_ns = median_ns(scanout);
	uint64_t delay_ns = scanout->command_delay_ns + scanout->cpu_delay_ns;
	bool overlong = usual_ns != UNKNOWN && interval_ns > usual_ns + usual_ns / 2;

	frame->late = overlong && delay_ns >= (interval_ns - usual_ns) / 2;
	if (frame->late || (!overlong && interval_ns < IDLE_NS))
		frame->interval_ns = interval_ns;
	/* Gaps count toward the median too, or a lasting drop in rate would be idleness for ever.
	 */
	if (interval_ns < IDLE_NS)
		scanout->intervals_ns[scanout->interval_count++ % FRAMES_RECENT] = interval_ns;
}

static void count_frame(struct scanout *scanout, const struct timeline *timeline,
			const struct frame *frame)
{
	struct frame_figures *figures = rolling_at(&scanout->figures, &frame_shape, timeline->slot);

	figures->frames++;
	figures->late += frame->late;
	if (frame->interval_ns != UNKNOWN)
		histogram_add(&figures->frame_ns, frame->interval_ns);
	history_add(
		&scanout->history, timeline_counted_ns(timeline),
		&(struct history_sample){ .value_ns = frame->interval_ns, .late = frame->late });
}

static bool may_own(const struct scanout *scanout, int32_t pid)
{
	return !scanout->owner.id || !pid || scanout->owner.id == pid;
}

bool frames_answered(struct frames *frames, const struct timeline *timeline,
		     const struct command *command, struct frame *frame)
{
	uint64_t took_ns = timeline->now_ns - command_begun_ns(command);
	struct scanout *scanout;

	for (scanout = frames->scanouts; scanout < frames->scanouts + frames->count; scanout++)
		if (may_own(scanout, command->owner.id) && !command_is_parked(command))
			scanout->command_delay_ns = MAX(scanout->command_delay_ns, took_ns);
	if (command->scanout < 0 || gpu_is_error(command->reply))
		return false;

	scanout = &frames->scanouts[command->scanout];
	*frame = (struct frame){ .device = command->device,
				 .index = command->scanout,
				 .scanout = scanout->id,
				 .time_ns = timeline->now_ns,
				 .interval_ns = UNKNOWN,
				 .owner = command->owner };
	if (scanout->frame_ns && scanout->frame_ns >= timeline_trusted_ns(timeline))
		judge(scanout, frame);
	count_frame(scanout, timeline, frame);
	scanout->frame_ns = timeline->now_ns;
	scanout->command_delay_ns = scanout->cpu_delay_ns = 0;
	return true;
}

void frames_waited(struct frames *frames, const struct cpu_wait *wait)
{
	const struct task *task = wait->task;
	int32_t pid = task_process_id(task);

	for (unsigned int i = 0; i < frames->count; i++)
		if (task_is_worker(task) || may_own(&frames->scanouts[i], pid))
			frames->scanouts[i].cpu_delay_ns += wait->length_ns;
}

void frames_invalidate(struct frames *frames)
{
	for (unsigned int i = 0; i < frames->count; i++)
		frames->scanouts[i].resource_known = false;
}

void frames_clear(struct frames *frames)
{
	for (unsigned int i = 0; i < frames->count; i++) {
		rolling_clear(&frames->scanouts[i].figures, &frame_shape);
		history_clear(&frames->scanouts[i].history);
	}
}
