#include "analyzer/trackers/pauses.h"

/* The longest that a live run leaves between heartbeats, for a while after each GPU command. */
#define HEARTBEAT_NS (250 * NS_PER_MS)
#define WATCHFUL_NS NS_PER_S
/* A wake-up or a command this recent shows that the guest was at work when it fell silent. */
#define RECENT_NS (100 * NS_PER_MS)

static bool gpu_was_active(const struct gpu *gpu, uint64_t time_ns)
{
	for (unsigned int i = 0; i < gpu->device_count; i++)
		if (gpu->devices[i]->queues[GPU_CONTROL].pairing.last_event_ns + RECENT_NS >=
		    time_ns)
			return true;
	return false;
}

/*
 * The scheduler's events would show the timer firing, so a timer that is overdue in a silence has
 * had no CPU to fire on. The pause may have begun before it was due. The whole silence is taken for
 * the pause only if it is not much longer, or if a guest that is drawing is never silent that long.
 */
static bool timer_had_no_cpu(const struct pauses *pauses, const struct gpu *gpu, uint64_t min_ns,
			     const struct event *event)
{
	const struct timeline *timeline = gpu->sched->timeline;
	uint64_t since_ns = timeline->sign_of_life_ns, margin_ns = min_ns / 2, overdue_ns = 0;

	/*
	 * A timer that stays overdue while another CPU has events shows only that its own was held.
	 * But a VMM stops and resumes its CPUs one by one, so either end is allowed a margin.
	 * Recordings from before there was a timer thread show a short pause only as a late
	 * heartbeat.
	 */
	if (timeline->late_until_ns > since_ns && timeline->late_from_ns + margin_ns >= since_ns &&
	    timeline->late_until_ns < event->time_ns + margin_ns)
		overdue_ns = timeline_overdue_silence_ns(timeline, event->time_ns);
	else if (event->kind == EVENT_HEARTBEAT && pauses->heartbeat_ns &&
		 pauses->heartbeat_ns + HEARTBEAT_NS >= since_ns &&
		 gpu_was_active(gpu, excess(pauses->heartbeat_ns, WATCHFUL_NS)))
		overdue_ns = excess(event->time_ns, pauses->heartbeat_ns + HEARTBEAT_NS);
	if (!timeline_recorded_since(timeline, NEED_SCHED, since_ns) || overdue_ns < min_ns / 3)
		return false;
	return overdue_ns >= (event->time_ns - since_ns) / 2 || gpu_was_active(gpu, since_ns);
}

/* The vblank timer of new kernels ticks on for seconds after the last frame. */
static bool vblanks_stopped(const struct gpu *gpu, uint64_t since_ns)
{
	const struct frames *frames = gpu->device_count ? &gpu->devices[0]->frames : NULL;

	return frames && frames->vblank_hz > NS_PER_S / RECENT_NS * 2 &&
	       frames->vblank_ns + NS_PER_S / frames->vblank_hz >= since_ns &&
	       frames->scanouts[0].resource && gpu_was_active(gpu, since_ns);
}

static bool is_pause(const struct pauses *pauses, const struct gpu *gpu,
		     const struct pause_limits *limits, const struct event *event)
{
	const struct sched *sched = gpu->sched;
	const struct timeline *timeline = sched->timeline;
	uint64_t since_ns = timeline->sign_of_life_ns, length_ns = event->time_ns - since_ns;

	if (length_ns < limits->min_ns || !timeline_recorded_since(timeline, 0, since_ns))
		return false;
	/* The timer thread takes a pause that began as it woke for a wait for its CPU. */
	if (timeline->has_heartbeat && timeline_recorded_since(timeline, NEED_SCHED, since_ns) &&
	    sched_idle_cpu_is_stuck(sched, excess(since_ns, RECENT_NS)))
		return true;
	if (timeline->has_heartbeat)
		return (timeline_overdue_silence_ns(timeline, event->time_ns) >= limits->late_ns ||
			timer_had_no_cpu(pauses, gpu, limits->min_ns, event)) &&
		       !sched_all_real_time(sched);
	if (vblanks_stopped(gpu, since_ns))
		return true;
	/* Without scheduler events a hung device is just as silent. */
	return sched->traced && length_ns >= limits->after_ns && !sched_all_real_time(sched) &&
	       (gpu_awaits_reply(gpu) || sched_wakeup_pending(sched, excess(since_ns, RECENT_NS)));
}

bool pauses_check(struct pauses *pauses, const struct gpu *gpu, const struct pause_limits *limits,
		  const struct event *event)
{
	if (!is_pause(pauses, gpu, limits, event))
		return false;
	pauses->ring[pauses->count++ % PAUSES_KEPT] =
		(struct pause){ gpu->sched->timeline->sign_of_life_ns, event->time_ns };
	return true;
}
