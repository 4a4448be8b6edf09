#include "analyzer/hitches/walk.h"

/* What is left of the gap after this many spans and replies, or wakers in a row, is unknown. */
#define WORK_MAX 20000
#define DEPTH_MAX 64
/* A commit blocks until the next vblank, which is pacing and not I/O. */
#define VBLANK_WAIT_NS (35 * NS_PER_MS)
#define ORIGIN_SPANS 8

/* What a part of the walk inherits from the sleep that led to it. */
struct leg {
	uint64_t since_ns;
	int32_t client;
	int32_t blocked_tid; /* a thread that was in D meanwhile, so nobody was waiting by choice */
};

static void walk_thread(struct walk *walk, int32_t tid, struct leg leg);

static void add_up_to(struct walk *walk, struct stretch stretch, uint64_t start_ns)
{
	if (start_ns >= walk->now_ns)
		return;
	stretch.start_ns = start_ns;
	stretch.duration_ns = walk->now_ns - start_ns;
	walk->now_ns = start_ns;
	breakdown_add(&walk->breakdown, &stretch);
}

/* Charges the time back to @start_ns, apart from any pause of the VM within it. */
static void charge(struct walk *walk, const struct leg *leg, uint64_t start_ns,
		   struct stretch stretch)
{
	const struct pause *pause;

	start_ns = MAX(start_ns, leg->since_ns);
	stretch.client = leg->client;
	if (stretch.state == STEP_SLEEPING && leg->blocked_tid) {
		stretch.state = STEP_BLOCKED;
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
	charge(walk, leg, start_ns, (struct stretch){ .state = state, .tid = tid });
}

static void charge_wait(struct walk *walk, const struct leg *leg, uint64_t start_ns, int32_t tid,
			int32_t holder)
{
	const struct task *waiter = tasks_find(&walk->trackers->tasks, tid);
	const struct task *task = holder > 0 ? tasks_find(&walk->trackers->tasks, holder) : NULL;

	if (holder < 0)
		charge_thread(walk, leg, start_ns, tid,
			      holder == HOLDER_THROTTLED ? STEP_THROTTLED : STEP_UNSERVED);
	else if (task && (task_process_id(task) == walk->own.process.id ||
			  (waiter && task_process_id(task) == task_process_id(waiter))))
		/* A program that keeps itself off the CPU is simply computing. */
		charge_thread(walk, leg, start_ns, holder, STEP_RUNNING);
	else
		charge(walk, leg, start_ns,
		       (struct stretch){ .state = STEP_RUNNABLE, .tid = tid, .holder = holder });
}

/* Charges the time back to the command's queue event, as its latency was split. */
static void charge_command(struct walk *walk, const struct leg *leg, const struct reply *reply)
{
	const struct command *command = &reply->command;
	uint64_t answered_ns = command->queued_ns + command->split.host_ns, waited_ns;
	struct breakdown *breakdown = &walk->breakdown;

	charge_thread(walk, leg, answered_ns + known_or_zero(command->split.worker_ns),
		      reply->worker_tid, STEP_RUNNING);
	charge_wait(walk, leg, answered_ns, reply->worker_tid, command->cpu_holder.id);
	waited_ns = excess(walk->now_ns, MAX(command->queued_ns, leg->since_ns));
	charge(walk, leg, command->queued_ns,
	       (struct stretch){ .state = command_is_parked(command) ? STEP_SLEEPING : STEP_HOST,
				 .type = command->type });
	if (command_is_parked(command))
		return;
	if (waited_ns > breakdown->command_ns) {
		breakdown->command_ns = waited_ns;
		breakdown->command = command;
	}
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
		const struct reply *reply = replies_find(walk->replies, walk->replies->last - back);
		int32_t owner = reply ? reply->command.owner.id : 0;

		if (reply && reply_time_ns(reply) <= rest.since_ns)
			break;
		if (!reply || reply_time_ns(reply) > walk->now_ns ||
		    reply->command.queue != GPU_CONTROL ||
		    (owner && walk->own.process.id && owner != walk->own.process.id))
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
	const struct reply *last = replies_find(walk->replies, number), *reply = last;

	while (reply && reply->worker_tid == last->worker_tid &&
	       reply_time_ns(last) - reply_time_ns(reply) <= last->command.split.handling_ns &&
	       walk->work++ < WORK_MAX) {
		if (reply->command.owner.id == pid)
			return reply;
		reply = replies_find(walk->replies, --number);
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

	if (walk->is_console)
		charge_thread(walk, &leg, 0, 0, STEP_SLEEPING);
	else
		walk_thread(walk,
			    waker.process.id == walk->own.process.id ? tid : walk->own.thread.id,
			    leg);
}

/* The state of a thread whose sleep nothing that can be followed has ended. */
static enum step_state sleep_state(const struct walk *walk, const struct task *task,
				   const struct span *span)
{
	bool near_frame = span->left_ns < walk->since_ns + VBLANK_WAIT_NS ||
			  span->woken_ns + VBLANK_WAIT_NS > walk->until_ns;

	if (span->end_state == END_STOPPED)
		return STEP_STOPPED;
	if (span->waker_kind == WAKER_DISK)
		return STEP_IO;
	if (span->end_state != END_BLOCKED)
		return STEP_SLEEPING;
	if (((span->after_gpu_work && near_frame) || task_is_worker(task)) &&
	    span->woken_ns - span->left_ns < VBLANK_WAIT_NS)
		return STEP_SLEEPING;
	return STEP_BLOCKED;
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

static void walk_sleep(struct walk *walk, const struct task *task, const struct span *span,
		       struct leg leg)
{
	enum step_state state = sleep_state(walk, task, span);
	/* Whoever continues a stopped thread was not what it waited for. */
	enum waker waker_kind = state == STEP_STOPPED ? WAKER_NOBODY : span->waker_kind;
	const struct reply *reply = NULL;

	if (walk->follows_client && !leg.client && span->waker_kind == WAKER_TASK) {
		struct actor waker = actor_of(&walk->trackers->tasks, (int32_t)span->waker);

		if (waker.process.id != walk->own.process.id && !name_is_worker(waker.thread.name))
			walk_thread(walk, waker.thread.id, leg);
	}
	leg.since_ns = MAX(leg.since_ns, span->left_ns);
	if (waker_kind == WAKER_MAYBE)
		waker_kind = woke_as_it_finished(walk, span) ? WAKER_TASK : WAKER_UNSEEN;
	if (waker_kind == WAKER_REPLY)
		reply = awaited_reply(walk, span->waker, task_process_id(task));
	if (reply) {
		walk_reply(walk, reply, leg);
	} else if (waker_kind == WAKER_TASK) {
		if (state == STEP_BLOCKED && !task_is_worker(task))
			leg.blocked_tid = task->tid;
		walk_thread(walk, (int32_t)span->waker, leg);
	} else if (waker_kind == WAKER_UNSEEN || waker_kind == WAKER_REPLY) {
		charge_unknown(walk, &leg, 0, task->tid);
	} else {
		charge_thread(walk, &leg, 0, task->tid, state);
	}
}

/* The brief sleeps and waits within a span are known only as sums, so each gets its proportion. */
static void walk_run(struct walk *walk, const struct task *task, const struct span *span,
		     uint64_t left_ns, const struct leg *leg)
{
	uint64_t length_ns = excess(walk->now_ns, MAX(span->arrived_ns, leg->since_ns));
	double part = (double)length_ns / (double)MAX(excess(left_ns, span->arrived_ns), 1);
	uint64_t slept_ns = (uint64_t)(part * span->repeat_sleep_ns);
	uint64_t waited_ns = (uint64_t)(part * span->repeat_wait_ns);
	uint64_t start_ns = walk->now_ns - length_ns;
	enum step_state state = sleep_state(walk, task, span);

	charge_thread(walk, leg, start_ns + slept_ns + waited_ns, task->tid, STEP_RUNNING);
	charge_wait(walk, leg, start_ns + slept_ns, task->tid, HOLDER_SEVERAL);
	if (span->waker_kind == WAKER_TASK)
		charge_thread(walk, leg, start_ns, (int32_t)span->waker, STEP_RUNNING);
	else if (span->waker_kind == WAKER_UNSEEN || span->waker_kind == WAKER_MAYBE)
		charge_thread(walk, leg, start_ns, task->tid, STEP_UNKNOWN);
	else
		charge_thread(walk, leg, start_ns, task->tid, state);
}

static void walk_spans(struct walk *walk, const struct task *task, struct leg leg)
{
	const struct sched *sched = &walk->trackers->sched;
	const struct span *span = task->span.arrived_ns ? &task->span : NULL;
	uint64_t left_ns = sched->timeline->now_ns;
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
	if (task && !task_is_worker(task) && task_process_id(task) != walk->own.process.id) {
		client_set_add(&walk->breakdown.clients, tid, task_process_id(task));
		leg.client = leg.client ? leg.client : task_process_id(task);
	}
	if (task && walk->depth < DEPTH_MAX) {
		walk->depth++;
		walk_spans(walk, task, leg);
		walk->depth--;
	}
	if (walk->now_ns > leg.since_ns)
		charge_unknown(walk, &leg, 0, tid);
}
/* NOLINTEND(misc-no-recursion) */

void walk_from_reply(struct walk *walk, const struct reply *reply)
{
	walk->now_ns = walk->until_ns = reply_time_ns(reply);
	walk_reply(walk, reply, (struct leg){ .since_ns = walk->since_ns });
}

void walk_from_thread(struct walk *walk, int32_t tid, uint64_t until_ns)
{
	walk->now_ns = walk->until_ns = until_ns;
	walk_thread(walk, tid, (struct leg){ .since_ns = walk->since_ns });
}

int32_t walk_to_origin(const struct trackers *trackers, const struct command *command)
{
	const struct task *task = tasks_find(&trackers->tasks, command->submitter.id);
	const struct span *span = task ? &task->span : NULL;

	if (!task || !task_is_worker(task))
		return command->basis == OWNER_SUBMITTER ? command->submitter.id : 0;
	for (int i = 0; span && i < ORIGIN_SPANS; i++) {
		if (span->arrived_ns <= command->queued_ns && span->end_state > END_PREEMPTED &&
		    span->end_state != END_BLOCKED) {
			task = span->waker_kind == WAKER_TASK ?
				       tasks_find(&trackers->tasks, (int32_t)span->waker) :
				       NULL;
			return task && !task_is_worker(task) ? task->tid : 0;
		}
		span = spans_before(&trackers->sched.spans, span);
	}
	return 0;
}
