/* The part of analysis.h that lets time pass, and hands each event to those who need it. */
#include "analyzer/analysis.h"
#include "analyzer/trackers/sched/reclaim.h"
#include "shared/metatrace.h"

/* Nothing changes in a long silence, so only its first ticks and its last are run. */
#define SILENT_TICKS_MAX 50
#define TASKS_IN_CACHE 2048
/* A freeze that goes on for this long after --to is judged as one that has not ended. */
#define AHEAD_NS (5 * NS_PER_S)

/* The first multiple of @step_ns from @next_ns that leaves at most @steps before @until_ns. */
static uint64_t skip_to(uint64_t next_ns, uint64_t step_ns, uint64_t until_ns, uint64_t steps)
{
	return next_ns + excess(excess(until_ns, next_ns) / step_ns, steps) * step_ns;
}

static uint32_t hung_hosts(const struct analysis *analysis)
{
	const struct gpu *gpu = &analysis->trackers.gpu;
	uint32_t hung = 0;

	for (unsigned int i = 0; i < gpu->device_count; i++)
		if (rules_host_hang(&analysis->rules, gpu->devices[i]->number,
				    analysis->trackers.timeline.now_ns))
			hung |= 1U << i;
	return hung;
}

static void derive_findings(struct analysis *analysis)
{
	if (analysis->hitches_changed || analysis->hitches.current_count)
		rules_derive(&analysis->rules);
	analysis->hitches_changed = analysis->hitches.current_count;
}

static void run_stops(struct analysis *analysis, uint64_t until_ns)
{
	struct trackers *trackers = &analysis->trackers;
	struct timeline *timeline = &trackers->timeline;
	unsigned int ticks = 0;

	analysis->next_slot_ns =
		skip_to(analysis->next_slot_ns, timeline->slot_ns, until_ns, ROLLING_SLOTS);
	for (;;) {
		analysis->next_stop_ns = MIN(analysis->next_slot_ns, analysis->next_tick_ns);
		if (analysis->next_stop_ns > until_ns)
			return;
		timeline->now_ns = analysis->next_stop_ns;
		if (timeline->now_ns == analysis->next_slot_ns) {
			timeline->slot = (timeline->now_ns - timeline->from_ns) / timeline->slot_ns;
			analysis->next_slot_ns += timeline->slot_ns;
			continue;
		}
		coverage_tick(&trackers->coverage);
		gpu_tick(&trackers->gpu);
		rules_tick(&analysis->rules);
		hitches_tick(&analysis->hitches, hung_hosts(analysis));
		derive_findings(analysis);
		analysis->next_tick_ns += RULES_TICK_NS;
		if (++ticks == SILENT_TICKS_MAX)
			analysis->next_tick_ns =
				skip_to(analysis->next_tick_ns, RULES_TICK_NS, until_ns, 0);
	}
}

/*
 * Lets time pass up to @until_ns, which is the time of the next @event or earlier. A pause must be
 * known before any tick inside it runs.
 */
static void advance(struct analysis *analysis, const struct event *event, uint64_t until_ns)
{
	const uint64_t *setting = analysis->rules.config.settings[RULE_VM_PAUSE];
	struct pause_limits limits = { setting[PAUSE_MIN], setting[PAUSE_LATE],
				       setting[PAUSE_AFTER] };
	struct timeline *timeline = &analysis->trackers.timeline;
	uint64_t pause_ns = 0;

	if (!timeline->started) {
		timeline->started = true;
		timeline->start_ns = timeline->sign_of_life_ns = until_ns;
		analysis->next_tick_ns = until_ns + RULES_TICK_NS;
		timeline->from_ns = until_ns + analysis->skip_ns;
		analysis->next_slot_ns =
			timeline->from_ns + (analysis->skip_ns ? 0 : timeline->slot_ns);
	} else if (pauses_check(&analysis->trackers.pauses, &analysis->trackers.gpu, &limits,
				event)) {
		pause_ns = excess(until_ns, MAX(timeline->sign_of_life_ns, timeline->from_ns));
		timeline->pause_end_ns = timeline->sign_of_life_ns = until_ns;
	}
	if (!timeline_is_counting(timeline) && until_ns >= timeline->from_ns) {
		run_stops(analysis, timeline->from_ns);
		rules_restart(&analysis->rules);
	}
	run_stops(analysis, until_ns);
	/* So that every silence that is long enough for a pause comes through here. */
	analysis->next_stop_ns = MIN(
		analysis->next_stop_ns,
		(event_from_guest(event) ? until_ns : timeline->sign_of_life_ns) + limits.min_ns);
	timeline->now_ns = until_ns;
	if (pause_ns)
		rules_paused(&analysis->rules, pause_ns);
}

static void take_gpu(struct analysis *analysis, const struct event *event)
{
	struct analysis_listener *listener = &analysis->listener;
	struct gpu *gpu = &analysis->trackers.gpu;
	bool queued = event->kind == EVENT_GPU_QUEUE;
	struct cpu_wait wait;
	struct gpu_update update;

	if (!queued && sched_claim_wait(&analysis->trackers.sched, event->tid, &wait))
		rules_waited(&analysis->rules, &wait);
	if (!(queued ? gpu_queued(gpu, event, &update) : gpu_replied(gpu, event, &update)))
		return;
	if (queued) {
		rules_queued(&analysis->rules, &update);
	} else {
		hitches_replied(&analysis->hitches, &update, event->tid);
		rules_replied(&analysis->rules, &update);
	}
	if (listener->update)
		listener->update(listener->context, &update);
	if (update.paired && listener->command)
		listener->command(listener->context, &update.command);
}

/* Not inline, so that the loop over switches and wake-ups stays small. */
static __attribute__((noinline)) void take_rare(struct analysis *analysis,
						const struct event *event)
{
	struct trackers *trackers = &analysis->trackers;

	if (event_from_guest(event))
		trackers->timeline.sign_of_life_ns = event->time_ns;
	switch (event->kind) {
	case EVENT_OTHER:
		break;
	case EVENT_GPU_QUEUE:
	case EVENT_GPU_RESPONSE:
		take_gpu(analysis, event);
		break;
	case EVENT_TASK_EXEC:
		coverage_exec(&trackers->coverage, event);
		/* fall through */
	case EVENT_TASK_NEW:
	case EVENT_TASK_RENAME:
	case EVENT_TASK_EXIT:
	case EVENT_THREAD:
		tasks_note(&trackers->tasks, event);
		break;
	case EVENT_HELD:
	case EVENT_BLOCKED:
	case EVENT_LOCK_WAIT:
	case EVENT_THROTTLED:
	case EVENT_INPUT:
	case EVENT_INPUT_PROBE:
		hitches_note(&analysis->hitches, event);
		break;
	case EVENT_MEMORY_BEGIN:
	case EVENT_MEMORY_END:
		reclaim_note(&trackers->tasks, &trackers->sched.spans, event);
		break;
	case EVENT_STACK_PROBE:
	case EVENT_STACKS:
	case EVENT_STACK_TEXT:
	case EVENT_STACK_FRAME:
		stacks_note(&analysis->stacks, event);
		analysis->hitches_changed = true;
		break;
	default:
		if (event->kind == EVENT_START)
			trackers->tasks.monitor_pid = event->tid;
		if (event->kind == EVENT_HEARTBEAT)
			trackers->pauses.heartbeat_ns = event->time_ns;
		timeline_note(&trackers->timeline, event);
		sched_note(&trackers->sched, event);
		gpu_note(&trackers->gpu, event);
		if (event->kind == EVENT_STEAL || event->kind == EVENT_FEATURES ||
		    event->kind == EVENT_MASTER)
			hitches_note(&analysis->hitches, event);
		if (event->kind == EVENT_LOSS || event->kind == EVENT_GAP ||
		    (event->kind == EVENT_HEARTBEAT && event->heartbeat.lost))
			rules_lost(&analysis->rules, event);
	}
}

static inline void take_switch(struct analysis *analysis, const struct event *event)
{
	struct trackers *trackers = &analysis->trackers;
	struct cpu_wait wait;

	trackers->timeline.sign_of_life_ns = event->time_ns;
	coverage_switch(&trackers->coverage, event);
	if (unlikely(sched_switch(&trackers->sched, event, &wait)))
		rules_waited(&analysis->rules, &wait);
}

static inline void take_waking(struct analysis *analysis, const struct event *event)
{
	struct trackers *trackers = &analysis->trackers;
	const struct task *woken;

	trackers->timeline.sign_of_life_ns = event->time_ns;
	coverage_waking(&trackers->coverage, event);
	woken = sched_waking(&trackers->sched, event);
	if (event->kind != EVENT_WAKING || event->irq == IRQ_UNKNOWN)
		return;
	trackers->timeline.recorded |= NEED_WAKERS;
	if (woken && event->irq == IRQ_NONE &&
	    unlikely(woken->serves || (event->tid && woken->server_tid == event->tid)))
		hitches_woken(&analysis->hitches, event, woken);
}

static void take_all(struct analysis *analysis, const struct event *events, size_t count)
{
	struct trackers *trackers = &analysis->trackers;

	if (trackers->tasks.count > TASKS_IN_CACHE)
		sched_prefetch(&trackers->sched, events, count);
	for (const struct event *event = events; event < events + count; event++) {
		if (unlikely(event->time_ns >= analysis->next_stop_ns))
			advance(analysis, event, event->time_ns);
		trackers->timeline.now_ns = event->time_ns;
		trackers->timeline.events += !event->derived;
		if (event->kind == EVENT_SWITCH)
			take_switch(analysis, event);
		else if (event->kind == EVENT_WAKING || event->kind == EVENT_WAKEUP)
			take_waking(analysis, event);
		else
			take_rare(analysis, event);
		if (unlikely(analysis->hitches.presses))
			hitches_follow_presses(&analysis->hitches, event);
		if (unlikely(analysis->listener.event))
			analysis->listener.event(analysis->listener.context, event);
	}
}

/* The report ends at --to, and the analysis of the gaps that are open there goes on. */
static void take_until_cut(struct analysis *analysis, const struct event *event)
{
	const struct timeline *timeline = &analysis->trackers.timeline;
	uint64_t cut_ns = timeline->start_ns + analysis->to_ns;

	if (!timeline->started || event->time_ns <= cut_ns) {
		take_all(analysis, event, 1);
	} else if (!analysis->is_cut) {
		hitches_leave_to(&analysis->hitches, &analysis->ahead->hitches);
		advance(analysis, event, cut_ns);
		analysis->is_cut = true;
	}
	if (analysis->is_cut)
		stacks_note(&analysis->stacks, event);
	take_all(analysis->ahead, event, 1);
}

void analysis_feed(struct analysis *analysis, const struct event *events, size_t count)
{
	uint64_t begin_ns = metatrace_begin(META_TRACK);

	for (size_t i = 0; !analysis->ahead && i < count; i += SCHED_PREFETCH_MAX)
		take_all(analysis, events + i, MIN(count - i, SCHED_PREFETCH_MAX));
	for (size_t i = 0; analysis->ahead && i < count && analysis_wants_more(analysis); i++)
		take_until_cut(analysis, &events[i]);
	metatrace_end(META_TRACK, begin_ns);
}

bool analysis_wants_more(const struct analysis *analysis)
{
	uint64_t cut_ns = analysis->trackers.timeline.now_ns;

	return !analysis->is_cut ||
	       (analysis->ahead->trackers.timeline.now_ns < cut_ns + AHEAD_NS &&
		hitches_is_unsettled(&analysis->ahead->hitches, cut_ns));
}

void analysis_finish(struct analysis *analysis)
{
	struct analysis *last = analysis->is_cut ? analysis->ahead : analysis;

	if (analysis->trackers.timeline.started)
		rules_tick(&analysis->rules);
	hitches_finish(&last->hitches, hung_hosts(last));
	rules_derive(&analysis->rules);
	gpu_list_open(&analysis->trackers.gpu);
}
