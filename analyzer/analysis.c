#include "analyzer/analysis.h"

#include <stdlib.h>

#include "analyzer/host/explain.h"
#include "analyzer/stacks/select.h"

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

static void pass_hitch(void *context, const struct hitch *hitch)
{
	struct analysis *analysis = context;

	rules_stored(&analysis->rules, hitch);
	analysis->hitches_changed = true;
	if (analysis->listener.hitch)
		analysis->listener.hitch(analysis->listener.context, hitch);
}

static void pass_slow(void *context, const struct slow_frames *slow, const struct hitch *frame)
{
	rules_slow(&((struct analysis *)context)->rules, slow, frame);
}

static void pass_press(void *context, uint64_t time_ns, uint64_t lag_ns)
{
	struct analysis *analysis = context;

	analysis->hitches_changed = true;
	if (analysis->listener.press)
		analysis->listener.press(analysis->listener.context, time_ns, lag_ns);
}

static void want_stacks(void *context, const struct hitch *hitch)
{
	const struct analysis_listener *listener = &((struct analysis *)context)->listener;

	if (listener->stacks_wanted)
		listener->stacks_wanted(listener->context, hitch);
}

static void ask_about(void *context, int32_t tid)
{
	const struct analysis_listener *listener = &((struct analysis *)context)->listener;

	if (listener->sleeper)
		listener->sleeper(listener->context, tid);
}

static void keep_stacks(void *context)
{
	struct analysis *analysis = context;
	const struct hitches *hitches = &analysis->hitches;

	for (unsigned int i = 0; i < hitches->store.kept; i++)
		stacks_keep(&analysis->stacks, hitches->store.longest[i]);
	for (unsigned int i = 0; i < hitches->store.group_count; i++)
		stacks_keep(&analysis->stacks, hitches->store.groups[i].shown);
	for (const struct gap *gap = hitches->gaps; gap; gap = gap->next)
		stacks_keep(&analysis->stacks, &gap->hitch);
	for (const struct frame_stream *at = hitches->streams.list; at; at = at->next)
		if (at->account->slowest)
			stacks_keep(&analysis->stacks, at->account->slowest);
}

static void init_hitches(struct analysis *analysis)
{
	const struct rules_config *rules = &analysis->rules.config;
	const struct hitches_config config = {
		.limits = { rules->settings[RULE_HITCH][HITCH_MIN],
			    rules->settings[RULE_HITCH][HITCH_PACES] },
		.lag_limits.min_ns = rules->settings[RULE_INPUT_LAG][HITCH_MIN],
		.slow_ns = NS_PER_S / MAX(rules->settings[RULE_LOW_FRAME_RATE][LOW_RATE], 1)
	};

	hitches_init(&analysis->hitches, &analysis->trackers, &analysis->stacks, &config,
		     &(struct hitches_listener){ pass_hitch, pass_slow, want_stacks, ask_about,
						 pass_press, analysis });
	analysis->stacks.keep_all = keep_stacks;
	analysis->stacks.context = analysis;
}

static struct analysis *make(const struct analysis_config *config,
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
	trackers->gpu.correct = config->host_trace ? host_correct : NULL;
	trackers->gpu.abandoned = pass_command;
	trackers->gpu.context = &analysis->listener;
	analysis->rules = (struct rules){ .config = config->rules,
					  .trackers = trackers,
					  .hitches = &analysis->hitches,
					  .announce = pass_finding,
					  .context = &analysis->listener };
	init_hitches(analysis);
	return analysis;
}

struct analysis *analysis_new(const struct analysis_config *config,
			      const struct analysis_listener *listener)
{
	struct analysis *analysis = make(config, listener);

	analysis->to_ns = config->to_ns;
	if (!config->to_ns)
		return analysis;
	analysis->ahead = make(config, &(struct analysis_listener){ 0 });
	analysis->ahead->hitches.stacks = &analysis->stacks;
	return analysis;
}

static void release(struct analysis *analysis)
{
	if (!analysis)
		return;
	stacks_exit(&analysis->stacks);
	rules_exit(&analysis->rules);
	hitches_exit(&analysis->hitches);
	gpu_exit(&analysis->trackers.gpu);
	sched_exit(&analysis->trackers.sched);
	tasks_exit(&analysis->trackers.tasks);
	free(analysis);
}

void analysis_free(struct analysis *analysis)
{
	release(analysis ? analysis->ahead : NULL);
	release(analysis);
}
