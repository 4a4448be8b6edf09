#include "analyzer/analysis.h"

#include <stdlib.h>

#include "shared/metatrace.h"

/* Nothing changes in a long silence, so only its first ticks and its last are run. */
#define SILENT_TICKS_MAX 50
#define TASKS_IN_CACHE 2048

static void pass_command(void *context, const struct command *command)
{
	const struct analysis_listener *listener = context;

	if (listener->command)
		listener->command(listener->context, command);
}

static void pass_finding(void *context, const struct finding *finding)
{
	const struct analysis_listener *listener = context;

	if (listener->finding)
		listener->finding(listener->context, finding);
}

static void pass_hitch(void *context, const struct hitch *hitch, bool is_new)
{
	struct analysis *analysis = context;

	rules_hitch(&analysis->rules, hitch, is_new, &analysis->hitches.ledger.longest);
	if (analysis->listener.hitch && (hitch->ended || analysis->finished))
		analysis->listener.hitch(analysis->listener.context, hitch);
}

static void withdraw_hitch(void *context, const struct hitch *hitch)
{
	rules_withdraw_hitch(&((struct analysis *)context)->rules, hitch, NULL);
}

static void pass_slow(void *context, const struct slow_frames *slow, const struct hitch *frame)
{
	rules_slow(context, slow, frame);
}

static void init_hitches(struct analysis *analysis)
{
	const struct rules_config *rules = &analysis->rules.config;
	struct hitches *hitches = &analysis->hitches;

	hitches_init(hitches, &analysis->trackers,
		     &(struct hitches_config){
			     .min_ns = rules->settings[RULE_HITCH][HITCH_MIN],
			     .paces = rules->settings[RULE_HITCH][HITCH_PACES],
			     .slow_ns = NS_PER_S /
					MAX(rules->settings[RULE_LOW_FRAME_RATE][LOW_RATE], 1) });
	hitches->ledger.listener = (struct ledger_listener){ pass_hitch, withdraw_hitch, analysis };
	hitches->slow = pass_slow;
	hitches->context = &analysis->rules;
}

struct analysis *analysis_new(const struct analysis_config *config,
			      const struct analysis_listener *listener)
{
	struct analysis *analysis = memory_zeroed(1, sizeof(*analysis));
	struct trackers *trackers = &analysis->trackers;

	analysis->listener = *listener;
	trackers->timeline.slot_ns = MAX(config->window_ns / ROLLING_SLOTS, 1);
	tasks_init(&trackers->tasks, &trackers->anomalies);
	trackers->tasks.focus = config->focus;
	analysis->skip_ns = config->from_ns;
	trackers->timeline.slot = config->from_ns ? ROLLING_UNCOUNTED : 0;
	sched_init(&trackers->sched, &trackers->tasks, &trackers->timeline);
	gpu_init(&trackers->gpu, &trackers->sched, &trackers->timeline, config->top);
	trackers->coverage.gpu = &trackers->gpu;
	trackers->gpu.host_trace = config->host_trace;
	trackers->gpu.abandoned = pass_command;
	trackers->gpu.context = &analysis->listener;
	analysis->rules = (struct rules){ .config = config->rules,
					  .trackers = trackers,
					  .announce = pass_finding,
					  .context = &analysis->listener };
	init_hitches(analysis);
	return analysis;
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	rules_exit(&analysis->rules);
	hitches_exit(&analysis->hitches);
	gpu_exit(&analysis->trackers.gpu);
	sched_exit(&analysis->trackers.sched);
	tasks_exit(&analysis->trackers.tasks);
	free(analysis);
}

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
		analysis->next_tick_ns += RULES_TICK_NS;
		if (++ticks == SILENT_TICKS_MAX)
			analysis->next_tick_ns =
				skip_to(analysis->next_tick_ns, RULES_TICK_NS, until_ns, 0);
	}
}

/* Lets time pass up to the next event's. A pause must be known before any tick inside it runs. */
static void advance(struct analysis *analysis, const struct event *event)
{
	const uint64_t *setting = analysis->rules.config.settings[RULE_VM_PAUSE];
	struct pause_limits limits = { setting[PAUSE_MIN], setting[PAUSE_LATE],
				       setting[PAUSE_AFTER] };
	struct timeline *timeline = &analysis->trackers.timeline;
	uint64_t until_ns = event->time_ns, pause_ns = 0;

	if (!timeline->started) {
		timeline->started = true;
		timeline->start_ns = timeline->sign_of_life_ns = until_ns;
		analysis->next_tick_ns = until_ns + RULES_TICK_NS;
		timeline->from_ns = until_ns + analysis->skip_ns;
		analysis->next_slot_ns =
			timeline->from_ns + (analysis->skip_ns ? 0 : timeline->slot_ns);
	} else if (pauses_check(&analysis->trackers.pauses, &analysis->trackers.gpu, &limits,
				event)) {
		pause_ns = until_ns - timeline->sign_of_life_ns;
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
	struct gpu_step step;

	if (!queued && sched_claim_wait(&analysis->trackers.sched, event->tid, &wait))
		rules_waited(&analysis->rules, &wait);
	if (!(queued ? gpu_queued(gpu, event, &step) : gpu_replied(gpu, event, &step)))
		return;
	if (queued) {
		rules_queued(&analysis->rules, &step);
	} else {
		hitches_replied(&analysis->hitches, &step, event->tid);
		rules_replied(&analysis->rules, &step);
	}
	if (listener->step)
		listener->step(listener->context, &step);
	if (step.paired)
		pass_command(listener, &step.command);
}

static void take_rare(struct analysis *analysis, const struct event *event)
{
	struct trackers *trackers = &analysis->trackers;

	switch (event->kind) {
	case EVENT_OTHER:
		break;
	case EVENT_GPU_QUEUE:
	case EVENT_GPU_RESPONSE:
		take_gpu(analysis, event);
		break;
	case EVENT_TASK_NEW:
	case EVENT_TASK_RENAME:
	case EVENT_TASK_EXEC:
	case EVENT_TASK_EXIT:
	case EVENT_THREAD:
		tasks_note(&trackers->tasks, event);
		break;
	case EVENT_HELD:
	case EVENT_THROTTLED:
		hitches_note(&analysis->hitches, event);
		break;
	default:
		if (event->kind == EVENT_STEAL)
			hitches_note(&analysis->hitches, event);
		if (event->kind == EVENT_HEARTBEAT)
			trackers->pauses.heartbeat_ns = event->time_ns;
		timeline_note(&trackers->timeline, event);
		sched_note(&trackers->sched, event);
		gpu_note(&trackers->gpu, event);
		if (event->kind == EVENT_LOSS || event->kind == EVENT_GAP ||
		    (event->kind == EVENT_HEARTBEAT && event->heartbeat.lost))
			rules_lost(&analysis->rules, event);
	}
}

static inline void take(struct analysis *analysis, const struct event *event)
{
	struct trackers *trackers = &analysis->trackers;
	struct cpu_wait wait;

	if (unlikely(event->time_ns >= analysis->next_stop_ns))
		advance(analysis, event);
	trackers->timeline.now_ns = event->time_ns;
	trackers->timeline.events += !event->derived;
	if (event_from_guest(event))
		trackers->timeline.sign_of_life_ns = event->time_ns;

	if (event->kind == EVENT_SWITCH)
		coverage_switch(&trackers->coverage, event);
	else if (event->kind == EVENT_WAKING || event->kind == EVENT_WAKEUP)
		coverage_waking(&trackers->coverage, event);
	else if (event->kind == EVENT_TASK_EXEC)
		coverage_exec(&trackers->coverage, event);
	if (event->kind == EVENT_WAKING || event->kind == EVENT_WAKEUP) {
		if (event->kind == EVENT_WAKING && event->irq != IRQ_UNKNOWN)
			trackers->timeline.recorded |= NEED_WAKERS;
		sched_waking(&trackers->sched, event);
	} else if (event->kind != EVENT_SWITCH) {
		take_rare(analysis, event);
	} else if (unlikely(sched_switch(&trackers->sched, event, &wait))) {
		rules_waited(&analysis->rules, &wait);
	}
	if (unlikely(analysis->listener.event))
		analysis->listener.event(analysis->listener.context, event);
}

void analysis_feed(struct analysis *analysis, const struct event *events, size_t count)
{
	uint64_t begin_ns = metatrace_begin(META_TRACK);

	for (size_t i = 0; i < count; i++) {
		if (unlikely(analysis->trackers.tasks.count > TASKS_IN_CACHE))
			sched_prefetch(&analysis->trackers.sched, events + i, count - i);
		take(analysis, &events[i]);
	}
	metatrace_end(META_TRACK, begin_ns);
}

void analysis_finish(struct analysis *analysis)
{
	if (analysis->trackers.timeline.started)
		rules_tick(&analysis->rules);
	analysis->finished = true;
	hitches_finish(&analysis->hitches, hung_hosts(analysis));
	gpu_list_open(&analysis->trackers.gpu);
}
