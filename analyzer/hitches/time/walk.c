#include "analyzer/hitches/time/walk.h"

/* What is left of the gap after this many spans and replies, or wakers in a row, is unknown. */
#define WORK_MAX 20000
#define DEPTH_MAX 64
/* A gap may begin and end with a wait for a vblank, which is pacing. More of them are a delay. */
#define PACING_WAITS 2
/* A live run looks in /proc only at threads that have slept for this long. */
#define FACT_SLEEP_NS (50 * NS_PER_MS)

struct walk {
	const struct trackers *trackers;
	const struct evidence *evidence;
	const struct route *route;
	struct breakdown *breakdown;
	uint64_t since_ns, now_ns; /* the start of the gap, and how far back the walk has come */
	unsigned int work, depth, vblank_waits;
};

/* What a part of the walk inherits from the sleep that led to it. */
struct leg {
	uint64_t since_ns;
	int32_t client;
	/* A thread that was blocked meanwhile, and how. Nobody was then waiting by choice. */
	int32_t blocked_tid;
	enum step_state blocked_state;
};

static void walk_thread(struct walk *walk, int32_t tid, struct leg leg);

static void add_up_to(struct walk *walk, struct stretch stretch, uint64_t start_ns)
{
	if (start_ns >= walk->now_ns)
		return;
	stretch.start_ns = start_ns;
	stretch.duration_ns = walk->now_ns - start_ns;
	walk->now_ns = start_ns;
	breakdown_add(walk->breakdown, &stretch);
}

/* Charges the time back to @start_ns, apart from any pause of the VM within it. */
static void charge(struct walk *walk, const struct leg *leg, uint64_t start_ns,
		   struct stretch stretch)
{
	const struct pause *pause;

	start_ns = MAX(start_ns, leg->since_ns);
	stretch.client = leg->client;
	if (stretch.state == STEP_SLEEPING && leg->blocked_tid) {
		stretch.state = leg->blocked_state;
		stretch.holder = leg->blocked_state == STEP_LOCKED ? stretch.tid : 0;
		stretch.tid = leg->blocked_tid;
	}
	for (unsigned int i = 0;
	     (pause = pauses_back(&walk->trackers->pauses, i)) && pause->until_ns > start_ns; i++) {
		add_up_to(walk, stretch, pause->until_ns);
		add_up_to(walk, (struct stretch){ .state = STEP_VM_PAUSE },
			  MAX(pause->since_ns, start_ns));
	}
	add_up_to(walk, stretch, start_ns);
}

static void charge_thread(struct walk *walk, const struct leg *leg, uint64_t start_ns, int32_t tid,
			  enum step_state state)
{
	const struct gpu_wait *wait = &walk->route->gpu_wait;
	uint64_t before_ns = walk->now_ns;
	/* A reply that has yet to come explains any sleep. One that came has woken its waiters. */
	bool may_wait =
		state == STEP_SLEEPING ||
		(wait->until_ns == UNKNOWN && (state == STEP_BLOCKED || state == STEP_UNKNOWN));

	if (may_wait && walk->now_ns <= wait->until_ns) {
		charge(walk, leg, MAX(start_ns, wait->from_ns),
		       (struct stretch){ .state = wait->state,
					 .type = wait->command ? wait->command->type : 0,
					 .tid = wait->command ? 0 : tid });
		if (walk->now_ns < before_ns && wait->command)
			breakdown_note_command(walk->breakdown, wait->command,
					       before_ns - wait->from_ns);
	}
	charge(walk, leg, start_ns, (struct stretch){ .state = state, .tid = tid });
}

static void charge_wait(struct walk *walk, const struct leg *leg, uint64_t start_ns, int32_t tid,
			int32_t holder)
{
	const struct task *waiter = tasks_find(&walk->trackers->tasks, tid);
	const struct task *task = holder > 0 ? tasks_find(&walk->trackers->tasks, holder) : NULL;

	if (holder < 0)
		charge_thread(walk, leg, start_ns, tid,
			      holder == HOLDER_WENT_IDLE &&
					      !walk->evidence->withheld.tells_of_quotas ?
				      STEP_HELD_BACK :
				      STEP_UNSERVED);
	else if (task && (task_process_id(task) == walk->route->own.process.id ||
			  (waiter && task_process_id(task) == task_process_id(waiter))))
		/* A program that keeps itself off the CPU is simply computing. */
		charge_thread(walk, leg, start_ns, holder, STEP_RUNNING);
	else
		charge(walk, leg, start_ns,
		       (struct stretch){ .state = STEP_RUNNABLE, .tid = tid, .holder = holder });
}

/*
 * After a stall, one interrupt answers all that had piled up. The host was then stuck at the oldest
 * of those, as host-stall says, and the awaited command only stood in line.
 */
static const struct command *stuck_command(const struct replies *replies,
					   const struct command *awaited)
{
	const struct command *oldest = awaited;

	if (awaited->split.host_ns < NS_PER_S || awaited->behind.type)
		return awaited;
	for (uint32_t back = 0; back < REPLIES_MAX; back++) {
		const struct reply *reply = replies_find(replies, replies->last - back);
		const struct command *other = reply ? &reply->command : awaited;

		if (other->device == awaited->device && other->queue == awaited->queue &&
		    other->queued_ns < oldest->queued_ns && !other->may_park &&
		    other->queued_ns + other->split.host_ns ==
			    awaited->queued_ns + awaited->split.host_ns)
			oldest = other;
	}
	return oldest;
}

/* Charges the time back to the command's queue event, as its latency was split. */
static void charge_command(struct walk *walk, const struct leg *leg, const struct reply *reply)
{
	const struct command *command = &reply->command;
	const struct command *stuck = stuck_command(&walk->evidence->replies, command);
	uint64_t answered_ns = command->queued_ns + command->split.host_ns, waited_ns;
	struct breakdown *breakdown = walk->breakdown;
	bool is_parked = command_is_parked(command) ||
			 (command->may_park && !command->was_awaited && !walk->route->is_shown);

	charge_thread(walk, leg, answered_ns + known_or_zero(command->split.worker_ns),
		      reply->worker_tid, STEP_RUNNING);
	charge_wait(walk, leg, answered_ns, reply->worker_tid, command->cpu_holder.id);
	waited_ns = excess(walk->now_ns, MAX(command->queued_ns, leg->since_ns));
	charge(walk, leg, command->queued_ns,
	       (struct stretch){ .state = is_parked ? STEP_SLEEPING : STEP_HOST,
				 .type = stuck->type });
	if (is_parked)
		return;
	breakdown_note_command(breakdown, stuck, waited_ns);
	if (waited_ns >= NS_PER_MS && breakdown->host_waits < ARRAY_SIZE(breakdown->answered_ns))
		breakdown->answered_ns[breakdown->host_waits++] = answered_ns;
}

/* With no wakers to follow, all that shows is the time in which the program awaited a reply. */
static void charge_unknown(struct walk *walk, const struct leg *leg, uint64_t start_ns, int32_t tid)
{
	struct leg rest = { .since_ns = MAX(start_ns, leg->since_ns), .client = leg->client };
	bool has_wakers = timeline_recorded_since(&walk->trackers->timeline,
						  NEED_SCHED | NEED_WAKERS, walk->since_ns);

	for (uint32_t back = 0; !has_wakers && back < REPLIES_MAX && walk->work++ < WORK_MAX;
	     back++) {
		const struct reply *reply =
			replies_find(&walk->evidence->replies, walk->evidence->replies.last - back);
		int32_t owner = reply ? reply->command.owner.id : 0;

		if (reply && reply_time_ns(reply) <= rest.since_ns)
			break;
		if (!reply || reply_time_ns(reply) > walk->now_ns ||
		    reply->command.queue != GPU_CONTROL ||
		    (owner && walk->route->own.process.id && owner != walk->route->own.process.id))
			continue;
		charge_thread(walk, &rest, reply_time_ns(reply), tid, STEP_UNKNOWN);
		charge_command(walk, &rest, reply);
	}
	charge_thread(walk, &rest, start_ns, tid, STEP_UNKNOWN);
}

/*
 * Some wake-ups come only at the end of a batch of replies. The sleeper was then waiting for its
 * own command, if the batch had one.
 */
static const struct reply *awaited_reply(struct walk *walk, uint32_t number, int32_t pid)
{
	const struct reply *last = replies_find(&walk->evidence->replies, number), *reply = last;

	while (reply && reply->worker_tid == last->worker_tid &&
	       reply_time_ns(last) - reply_time_ns(reply) <= last->command.split.handling_ns &&
	       walk->work++ < WORK_MAX) {
		if (reply->command.owner.id == pid)
			return reply;
		reply = replies_find(&walk->evidence->replies, --number);
	}
	return last;
}

/* NOLINTBEGIN(misc-no-recursion): a waker may itself have been woken; DEPTH_MAX bounds that. */
static void walk_reply(struct walk *walk, const struct reply *reply, struct leg leg)
{
	charge_command(walk, &leg, reply);
	walk_thread(walk, reply->command.submitter.id, leg);
}

/*
 * An idle kernel worker delays no frame. Go on with its waker if that belongs to the stream's
 * process, and otherwise with the stream's own thread.
 */
static void leave_worker(struct walk *walk, const struct span *span, struct leg leg)
{
	int32_t tid = span->waker_kind == WAKER_TASK ? (int32_t)span->waker : 0;
	struct actor waker = actor_of(&walk->trackers->tasks, tid);

	if (waker.process.id != walk->route->own.process.id)
		tid = walk->route->own.thread.id;
	walk_thread(walk, walk->route->is_console ? 0 : tid, leg);
}

/*
 * An interrupt may come at any point of a task's work. So if the wake-up came in the last hundredth
 * of that work, it was the task's own doing.
 */
static bool woke_as_it_finished(struct walk *walk, const struct span *sleep)
{
	const struct task *task = tasks_find(&walk->trackers->tasks, (int32_t)sleep->waker);
	const struct span *span = task ? &task->span : NULL;
	bool has_slept = task && task->state != TASK_RUNNING && task->end_state > END_PREEMPTED;
	uint64_t left_ns = has_slept ? task->left_ns : TIME_MAX_NS, after_ns = 0;

	for (; span && walk->work++ < WORK_MAX;
	     span = spans_before(&walk->trackers->sched.spans, span)) {
		bool begins_work = span->end_state > END_PREEMPTED;

		after_ns += excess(left_ns, MAX(span->arrived_ns, sleep->woken_ns));
		left_ns = span->left_ns;
		if (begins_work && span->arrived_ns > sleep->woken_ns)
			after_ns = 0;
		else if (begins_work || span->arrived_ns <= sleep->left_ns)
			return after_ns <
			       excess(sleep->woken_ns, MAX(span->woken_ns, sleep->left_ns)) / 100;
	}
	return false;
}

/* What a sleep means if nothing that can be followed has ended it. Sets @owner_tid for a mutex. */
static enum step_state sleep_state(struct walk *walk, const struct task *task,
				   const struct span *span, int32_t *owner_tid)
{
	const struct sleep_fact *fact = span->woken_ns - span->left_ns < FACT_SLEEP_NS ?
						NULL :
						sleep_facts_find(&walk->evidence->facts, task->tid,
								 span->left_ns, span->woken_ns);
	enum step_state state = sleep_state_of(task, span);
	enum step_state seen = fact ? sleep_state_in(fact->function) : STEP_UNKNOWN;

	*owner_tid = fact ? fact->owner_tid : 0;
	if (fact && fact->function[0])
		breakdown_note_function(walk->breakdown, fact->function,
					span->woken_ns - span->left_ns);
	if (state == STEP_STOPPED || state == STEP_MEMORY)
		return state;
	if (state == STEP_BLOCKED && sleep_is_for_vblank(span) &&
	    walk->vblank_waits++ < PACING_WAITS)
		return STEP_SLEEPING;
	/* A wait in the driver is the host's only if a command shows it. */
	if (seen != STEP_UNKNOWN && seen != STEP_HOST)
		return seen;
	return *owner_tid ? STEP_LOCKED : state;
}

static void walk_sleep(struct walk *walk, const struct task *task, const struct span *span,
		       struct leg leg)
{
	int32_t owner_tid, circle[CIRCLE_MAX];
	enum step_state state = sleep_state(walk, task, span, &owner_tid);
	bool is_blocked = state == STEP_BLOCKED || state == STEP_LOCKED;
	/* Whoever continues a stopped thread, or brings its page, was not what it waited for. */
	enum waker waker_kind =
		is_blocked || state == STEP_SLEEPING ? span->waker_kind : WAKER_DISK;
	int32_t waker_tid = (int32_t)span->waker;
	const struct reply *reply = NULL;

	leg.since_ns = MAX(leg.since_ns, span->left_ns);
	if (waker_kind == WAKER_MAYBE)
		waker_kind = woke_as_it_finished(walk, span) ? WAKER_TASK : WAKER_UNSEEN;
	if (waker_kind == WAKER_REPLY)
		reply = awaited_reply(walk, span->waker, task_process_id(task));
	if (waker_kind == WAKER_NOBODY && owner_tid &&
	    !sleep_facts_circle(&walk->evidence->facts, &walk->trackers->tasks, task->tid,
				circle)) {
		waker_kind = WAKER_TASK;
		waker_tid = owner_tid;
	}
	if (reply) {
		walk_reply(walk, reply, leg);
	} else if (waker_kind == WAKER_TASK) {
		if (is_blocked && !task_is_worker(task)) {
			leg.blocked_tid = task->tid;
			leg.blocked_state = state;
		}
		walk_thread(walk, waker_tid, leg);
	} else if (waker_kind == WAKER_UNSEEN || waker_kind == WAKER_REPLY) {
		charge_unknown(walk, &leg, 0, task->tid);
	} else if (state == STEP_LOCKED) {
		charge(walk, &leg, 0,
		       (struct stretch){ .state = state, .tid = task->tid, .holder = owner_tid });
	} else {
		uint64_t before_ns = walk->breakdown->state_ns[STEP_SLEEPING];

		charge_thread(walk, &leg, 0, task->tid, state);
		breakdown_note_rest(walk->breakdown, waker_kind,
				    walk->breakdown->state_ns[STEP_SLEEPING] - before_ns);
	}
}

/* A span's brief sleeps, waits and stalls are known only as sums, so each gets its proportion. */
static void walk_run(struct walk *walk, const struct task *task, const struct span *span,
		     uint64_t left_ns, const struct leg *leg)
{
	uint64_t length_ns = excess(walk->now_ns, MAX(span->arrived_ns, leg->since_ns));
	double part = (double)length_ns / (double)MAX(excess(left_ns, span->arrived_ns), 1);
	uint64_t slept_ns = (uint64_t)(part * span->repeat_sleep_ns);
	uint64_t waited_ns = (uint64_t)(part * span->repeat_wait_ns);
	uint64_t start_ns = walk->now_ns - length_ns;
	enum step_state state = sleep_state_of(task, span);

	charge_thread(walk, leg,
		      start_ns + slept_ns + waited_ns + (uint64_t)(part * (double)span->memory_ns),
		      task->tid, STEP_RUNNING);
	charge_thread(walk, leg, start_ns + slept_ns + waited_ns, task->tid, STEP_MEMORY);
	charge_wait(walk, leg, start_ns + slept_ns, task->tid, HOLDER_SEVERAL);
	if (span->waker_kind == WAKER_TASK)
		charge_thread(walk, leg, start_ns, (int32_t)span->waker, STEP_RUNNING);
	else if (span->waker_kind == WAKER_UNSEEN || span->waker_kind == WAKER_MAYBE)
		charge_thread(walk, leg, start_ns, task->tid, STEP_UNKNOWN);
	else
		charge_thread(walk, leg, start_ns, task->tid, state);
}

/* Did the stream's program wake @task? A display server and its clients do that for every frame. */
static bool was_asked(const struct walk *walk, const struct task *task, const struct span *span)
{
	const struct task *waker =
		span->waker_kind == WAKER_TASK ?
			tasks_find(&walk->trackers->tasks, (int32_t)span->waker) :
			NULL;

	return waker && task_process_id(waker) == walk->route->own.process.id && !waker->serves &&
	       !task->serves;
}

static void walk_spans(struct walk *walk, const struct task *task, struct leg leg)
{
	const struct sched *sched = &walk->trackers->sched;
	const struct span *span = task->span.arrived_ns ? &task->span : NULL;
	uint64_t left_ns = sched->timeline->now_ns;
	unsigned int sleeps = 0;
	struct span open;

	if (task->state != TASK_RUNNING && task->state != TASK_UNSEEN &&
	    walk->now_ns > task->left_ns) {
		open = sched_open_span(sched, task);
		span = &open;
	} else if (task->state != TASK_RUNNING) {
		left_ns = task->left_ns;
	}
	while (span && walk->now_ns > leg.since_ns && walk->work++ < WORK_MAX) {
		if (walk->now_ns > span->arrived_ns)
			walk_run(walk, task, span, left_ns, &leg);
		charge_wait(walk, &leg, span->woken_ns, task->tid, span->holder);
		if (walk->now_ns > MAX(span->left_ns, leg.since_ns)) {
			if (task_is_worker(task) && span->end_state != END_BLOCKED &&
			    span->waker_kind != WAKER_REPLY)
				leave_worker(walk, span, leg);
			else
				walk_sleep(walk, task, span, leg);
		}
		if (leg.client && was_asked(walk, task, span))
			walk->breakdown->asked_pid = leg.client;
		sleeps += span->end_state == END_SLEEPING && span->waker_kind != WAKER_REPLY &&
			  span->left_ns == walk->now_ns;
		if (task->serves && leg.client && sleeps == SERVER_TURNS)
			charge_thread(walk, &leg, 0, task->tid, STEP_SLEEPING);
		left_ns = span->left_ns;
		if (span == &open)
			span = task->span.arrived_ns ? &task->span : NULL;
		else
			span = spans_before(&sched->spans, span);
	}
}

static void walk_thread(struct walk *walk, int32_t tid, struct leg leg)
{
	const struct task *task = tid ? tasks_find(&walk->trackers->tasks, tid) : NULL;

	if (walk->now_ns <= leg.since_ns)
		return;
	if (task && !leg.client && !task_is_worker(task) &&
	    task_process_id(task) != walk->route->own.process.id)
		leg.client = task_process_id(task);
	if (task && walk->depth < DEPTH_MAX) {
		walk->depth++;
		walk_spans(walk, task, leg);
		walk->depth--;
	}
	/* No thread owes the text console a frame. */
	if (!tid && walk->route->is_console)
		charge_thread(walk, &leg, 0, 0, STEP_SLEEPING);
	else if (walk->now_ns > leg.since_ns)
		charge_unknown(walk, &leg, 0, tid);
}
/* NOLINTEND(misc-no-recursion) */

void walk_route(const struct evidence *evidence, const struct route *route, uint64_t since_ns,
		struct breakdown *breakdown)
{
	const struct waypoint *at = route->waypoints, *end = at + route->waypoint_count;
	struct walk walk = { .trackers = evidence->trackers,
			     .evidence = evidence,
			     .route = route,
			     .breakdown = breakdown,
			     .since_ns = since_ns };

	*breakdown = (struct breakdown){ 0 };
	walk.now_ns = route->reply ? reply_time_ns(route->reply) : at->time_ns;
	if (route->reply)
		walk_reply(&walk, route->reply,
			   (struct leg){ .since_ns = MAX(since_ns, at < end ? at->time_ns : 0) });
	for (; at < end; at++)
		walk_thread(&walk, at->tid,
			    (struct leg){
				    .since_ns = MAX(since_ns, at + 1 < end ? at[1].time_ns : 0) });
}

void walk_one_thread(const struct evidence *evidence, const struct actor *own, int32_t tid,
		     uint64_t since_ns, uint64_t until_ns, struct breakdown *breakdown)
{
	struct route route = { .own = *own,
			       .waypoints = { { tid, until_ns } },
			       .waypoint_count = 1 };

	walk_route(evidence, &route, since_ns, breakdown);
}
