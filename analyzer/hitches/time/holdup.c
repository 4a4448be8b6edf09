#include "analyzer/hitches/time/holdup.h"

#include <utlist.h>

/* Frames that were on their way still come after the thread gets busy; as many after it is done. */
#define SLACK_FRAMES 3
/* How long before the gap the thread must have had time to spare. */
#define BEFORE_NS (250 * NS_PER_MS)
#define WAKEES_MAX 8

struct search {
	const struct evidence *evidence;
	const struct hitch *gap;
	uint64_t slack_ns, most_ns;
	int32_t tid;
};

/* The forced time of @tid itself, apart from that of any thread that it waited for. */
static uint64_t own_ns(const struct breakdown *breakdown, int32_t tid)
{
	uint64_t sum_ns = 0;

	for (const struct stretch *at = breakdown->shares;
	     at < breakdown->shares + breakdown->share_count; at++)
		if (at->tid == tid && at->state < STEP_UNKNOWN)
			sum_ns += at->duration_ns;
	return sum_ns;
}

/* The thread that took most of @breakdown's forced time; or NULL. */
static const struct task *busiest(const struct tasks *tasks, const struct breakdown *breakdown)
{
	int32_t tid = breakdown->shares[0].tid;

	for (const struct stretch *at = breakdown->shares;
	     at < breakdown->shares + breakdown->share_count; at++)
		if (own_ns(breakdown, at->tid) > own_ns(breakdown, tid))
			tid = at->tid;
	return tasks_find(tasks, tid);
}

/* A thread that is always busy shows a long job by ceasing to wake the program for that time. */
static bool fell_silent(const struct search *search, const struct task *task)
{
	const struct hitch *gap = search->gap;

	return gap->ended && task->peer == gap->own.process.id &&
	       task->silence_ns > gap->duration_ns / 2 &&
	       task->silence_ns < gap->duration_ns + search->slack_ns &&
	       task->spoke_ns + search->slack_ns >= hitch_end_ns(gap);
}

static void consider(struct search *search, const struct task *task)
{
	const struct hitch *gap = search->gap;
	uint64_t end_ns = hitch_end_ns(gap), before_ns = excess(gap->start_ns, search->slack_ns);
	uint64_t finished_ns =
		MAX(task->slept_ns, task->peer == gap->own.process.id ? task->peer_ns : 0);
	bool rests = task->state == TASK_ASLEEP && task->end_state != END_BLOCKED &&
		     task->end_state != END_STOPPED;
	struct breakdown during, before;
	const struct task *worker;

	if (task->tid == gap->own.thread.id || task->state == TASK_UNSEEN ||
	    (gap->ended ? finished_ns + search->slack_ns < end_ns :
			  rests && task->since_ns + search->slack_ns < end_ns))
		return;
	walk_one_thread(search->evidence, &gap->own, task->tid, gap->start_ns, end_ns, &during);
	if (breakdown_forced_ns(&during) <= search->most_ns)
		return;
	worker = busiest(&search->evidence->trackers->tasks, &during) ?: task;
	walk_one_thread(search->evidence, &gap->own, worker->tid, excess(before_ns, BEFORE_NS),
			before_ns, &before);
	if (own_ns(&before, worker->tid) > BEFORE_NS / 4 * 3 && !fell_silent(search, worker))
		return;
	search->most_ns = breakdown_forced_ns(&during);
	search->tid = task->tid;
}

int32_t holdup_find(const struct evidence *evidence, const struct hitch *gap, uint64_t poll_ns)
{
	const struct tasks *tasks = &evidence->trackers->tasks;
	const struct task *task = tasks_find(tasks, gap->own.thread.id);
	uint64_t slack_ns =
		SLACK_FRAMES * known_or_zero(gap->pace_ns) + MAX(gap->duration_ns / 8, poll_ns);
	struct search search = { evidence, gap, slack_ns,
				 MAX(gap->duration_ns / 2, excess(gap->duration_ns, slack_ns)), 0 };
	int32_t pid = gap->own.process.id;

	if (!task)
		return 0;
	/* Until the sleeper is woken, whom it woke last is a sign of whom it asked. */
	for (int i = 0; !gap->ended && i < WAKEES_MAX; i++) {
		task = tasks_find(tasks, task->wakee);
		if (!task)
			break;
		consider(&search, task);
		/* A display server's other clients have nothing to do with this one. */
		if (task->serves)
			break;
	}
	DL_FOREACH(tasks->living, task)
		if (task_process_id(task) == pid ||
		    (task->peer == pid && !task->serves &&
		     task->peer_ns + slack_ns >= (gap->ended ? hitch_end_ns(gap) : gap->start_ns)))
			consider(&search, task);
	return search.tid;
}
