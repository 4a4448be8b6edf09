#include "cli/live/profiler.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/stacks/select.h"
#include "collector/live/proc.h"
#include "collector/live/system/clients.h"
#include "collector/stacks/watcher.h"
#include "shared/clock.h"

/*
 * Sampling wakes idle CPUs, so it runs only while frames flow: three bursts of drawing in quick
 * succession. The console's cursor blinks every 200 ms, and a text caret more slowly still.
 */
#define BURST_NS (30 * NS_PER_MS)
#define QUICK_NS (180 * NS_PER_MS)
#define QUICK_BURSTS 3
/* Long enough for the analysis to ask about a freeze, which then keeps it going. */
#define SAMPLE_ON_NS (4 * NS_PER_S)
/*
 * A low frame rate means that the CPU is short, so it is unwound several frames at a time, and ever
 * more seldom; but often enough for a flight recording, which keeps 15 s.
 */
#define SLOW_FIRST_NS (1500 * NS_PER_MS)
#define SLOW_LAST_NS (12 * NS_PER_S)
#define SLOW_SPAN_NS (500 * NS_PER_MS)
#define SEARCH_EVERY_NS (10 * NS_PER_S)
#define PATIENCE_NS (2 * NS_PER_S)
#define WAIT_POLL_MS 5

static const char *refusal(int error)
{
	switch (error) {
	case -EACCES:
	case -EPERM:
		return "perf_event_open is forbidden; it needs CAP_SYS_ADMIN";
	case -ENOSYS:
	case -ENOENT:
		return "this kernel has no perf events (CONFIG_PERF_EVENTS)";
	case -E2BIG:
		return "there are too many CPUs for 32 MiB of rings";
	default:
		return strerror(-error);
	}
}

/* A deadlock that held up no frame, or that is older than this run, shows in no trace. */
static void search_clients(struct profiler *profiler)
{
	const struct clients *clients = live_clients(profiler->live);

	profiler->searched_ns = clock_now_ns();
	for (unsigned int i = 0; i < clients->count; i++)
		watcher_ask(profiler->watcher, WATCH_PROCESS,
			    &(struct event_stacks){ .tid = clients->list[i].pid });
}

void profiler_prepare(struct profiler *profiler, bool wanted)
{
	int error;

	profiler->reason = wanted ? "vgpumon is in a PID namespace" : "--no-stacks was given";
	profiler->reads_processes = wanted && proc_is_usable();
	if (!profiler->reads_processes)
		return;
	error = rings_check();
	profiler->reason = error ? refusal(error) : "";
	profiler->can_sample = !error;
	helper_start(&profiler->helper);
}

void profiler_start(struct profiler *profiler, struct live *live, const struct analysis *analysis)
{
	struct event fact = { .kind = EVENT_STACK_PROBE, .probe.installed = profiler->can_sample };

	profiler->live = live;
	profiler->analysis = analysis;
	snprintf(fact.probe.reason, sizeof(fact.probe.reason), "%s", profiler->reason);
	live_add_fact(live, fact);
	if (!profiler->reads_processes)
		return;
	profiler->watcher = watcher_new(profiler->helper);
	profiler->helper = (struct helper){ 0 };
	search_clients(profiler);
}

void profiler_exit(struct profiler *profiler)
{
	if (profiler->watcher)
		watcher_free(profiler->watcher);
	profiler->watcher = NULL;
	helper_stop(&profiler->helper);
}

static void keep_sampling(struct profiler *profiler, uint64_t from_ns)
{
	if (!profiler->can_sample || from_ns + SAMPLE_ON_NS <= profiler->sample_until_ns)
		return;
	profiler->sample_until_ns = from_ns + SAMPLE_ON_NS;
	watcher_sample_until(profiler->watcher, profiler->sample_until_ns);
}

static bool draws(const struct event *event)
{
	return event->kind == EVENT_GPU_QUEUE &&
	       (event->gpu.type == GPU_RESOURCE_FLUSH || event->gpu.type == GPU_SUBMIT_3D ||
		event->gpu.type == GPU_MOVE_CURSOR);
}

void profiler_note(struct profiler *profiler, const struct event *events, size_t count)
{
	if (!profiler->watcher)
		return;
	for (const struct event *event = events; event < events + count; event++) {
		if (event->kind == EVENT_INPUT)
			profiler->flow_ns = event->time_ns;
		if (!draws(event) || event->time_ns < profiler->burst_ns + BURST_NS)
			continue;
		if (event->time_ns >= profiler->burst_ns + QUICK_NS)
			profiler->quick_bursts = 0;
		if (++profiler->quick_bursts >= QUICK_BURSTS)
			profiler->flow_ns = event->time_ns;
		profiler->burst_ns = event->time_ns;
	}
	if (profiler->flow_ns)
		keep_sampling(profiler, profiler->flow_ns);
}

static struct profiled_thread *thread_for(struct profiler *profiler, int32_t tid)
{
	struct profiled_thread *thread = &profiler->threads[(uint32_t)tid % PROFILER_THREADS];

	if (thread->tid != tid)
		*thread = (struct profiled_thread){ .tid = tid, .slept_ns = UNKNOWN };
	return thread;
}

/* Several streams may wait for one thread, and a long gap is asked about again and again. */
static void ask_what_ran(struct profiler *profiler, const struct hitch *hitch,
			 struct stack_runner runner)
{
	struct profiled_thread *thread = thread_for(profiler, runner.actor.thread.id);
	struct event_stacks about = { .gap_ns = hitch->start_ns,
				      .from_ns = MAX(runner.from_ns, thread->unwound_until_ns + 1),
				      .until_ns = runner.until_ns,
				      .tid = thread->tid,
				      .waiter_tid = thread->tid };

	if (about.until_ns < about.from_ns + STACKS_RUNNER_MIN_NS)
		return;
	thread->unwound_until_ns = about.until_ns;
	memcpy(about.name, runner.actor.thread.name, TASK_NAME_SIZE);
	watcher_ask(profiler->watcher, WATCH_RAN, &about);
	keep_sampling(profiler, about.until_ns);
}

static void ask_where_waits(struct profiler *profiler, int32_t tid)
{
	if (tid)
		watcher_ask(profiler->watcher, WATCH_WAITS, &(struct event_stacks){ .tid = tid });
}

static bool is_busy(struct profiler *profiler)
{
	return profiler->watcher && watcher_is_busy(profiler->watcher);
}

static bool is_slow_frames_turn(struct profiler *profiler, uint64_t now_ns)
{
	if (now_ns > profiler->slow_frame_ns + SAMPLE_ON_NS)
		profiler->slow_every_ns = 0;
	profiler->slow_frame_ns = now_ns;
	if (now_ns < profiler->slow_unwound_ns + profiler->slow_every_ns || is_busy(profiler))
		return false;
	profiler->slow_unwound_ns = now_ns;
	profiler->slow_every_ns =
		MIN(MAX(2 * profiler->slow_every_ns, SLOW_FIRST_NS), SLOW_LAST_NS);
	return true;
}

void profiler_want_stacks(struct profiler *profiler, const struct hitch *hitch)
{
	struct stack_runner runners[STACKS_RUNNERS_MAX];
	size_t count = profiler->can_sample ? stacks_runners(hitch, runners) : 0;
	uint64_t end_ns = hitch_end_ns(hitch);

	if (hitch->is_slow_frame && count) {
		keep_sampling(profiler, end_ns);
		if (!is_slow_frames_turn(profiler, end_ns))
			return;
	}
	for (size_t i = 0; i < count; i++) {
		if (hitch->is_slow_frame)
			runners[i].from_ns = MIN(runners[i].from_ns, excess(end_ns, SLOW_SPAN_NS));
		ask_what_ran(profiler, hitch, runners[i]);
	}
	if (!profiler->watcher || hitch->ended)
		return;
	ask_where_waits(profiler, hitch->own.thread.id);
	if (hitch->waiter.thread.id != hitch->own.thread.id)
		ask_where_waits(profiler, hitch->waiter.thread.id);
}

/* A thread waits for the same thing throughout one sleep, so one look is enough. */
void profiler_ask_about_sleeper(struct profiler *profiler, int32_t tid)
{
	const struct task *task = tasks_find(&profiler->analysis->trackers.tasks, tid);
	struct profiled_thread *thread = thread_for(profiler, tid);

	if (!profiler->watcher || !task || thread->slept_ns == task->slept_ns)
		return;
	thread->slept_ns = task->slept_ns;
	if (sleeper_may_want_mutex(tid))
		watcher_ask(profiler->watcher, WATCH_MUTEX, &(struct event_stacks){ .tid = tid });
}

void profiler_add_facts(struct profiler *profiler)
{
	struct fact_list facts;

	if (!profiler->watcher)
		return;
	facts = watcher_take_waits(profiler->watcher);
	for (size_t i = 0; i < facts.count; i++)
		live_add_dated_fact(profiler->live, &facts.items[i]);
	free(facts.items);
	facts = watcher_take_stacks(profiler->watcher);
	for (size_t i = 0; i < facts.count; i++)
		live_add_fact(profiler->live, facts.items[i]);
	if (facts.count)
		profiler->delivered_ns = profiler->analysis->trackers.timeline.now_ns;
	free(facts.items);
}

void profiler_end_round(struct profiler *profiler)
{
	uint64_t now_ns = clock_now_ns();

	if (!profiler->watcher)
		return;
	watcher_follow_waits(profiler->watcher);
	/* Once each time that the screen has become still. */
	if (profiler->searched_ns < profiler->flow_ns + NS_PER_S &&
	    now_ns >= MAX(profiler->flow_ns + NS_PER_S, profiler->searched_ns + SEARCH_EVERY_NS))
		search_clients(profiler);
}

bool profiler_is_worth_waiting(struct profiler *profiler, uint64_t since_ns)
{
	/* Findings take up new stacks at the next tick of trace time. */
	return clock_now_ns() < since_ns + PATIENCE_NS &&
	       (is_busy(profiler) || profiler->analysis->trackers.timeline.now_ns <
					     profiler->delivered_ns + RULES_TICK_NS);
}

void profiler_wait(struct profiler *profiler)
{
	uint64_t until_ns = clock_now_ns() + PATIENCE_NS;

	while (is_busy(profiler) && clock_now_ns() < until_ns) {
		poll(NULL, 0, WAIT_POLL_MS);
		profiler_add_facts(profiler);
	}
}
