#include "analyzer/hitches/time/sleep_facts.h"

/* The entry for @tid's present sleep. A new one takes the place of the stalest. */
static struct sleep_fact *note_sleep(struct sleep_facts *facts, const struct tasks *tasks,
				     int32_t tid, uint64_t now_ns)
{
	const struct task *task = tasks_find(tasks, tid);
	const struct sleep_fact *known =
		sleep_facts_find(facts, tid, task ? task->left_ns : 0, now_ns);
	struct sleep_fact *fact = facts->sleeps + (known ? known - facts->sleeps : 0);

	for (struct sleep_fact *at = fact; !known && at < facts->sleeps + SLEEP_FACTS_MAX; at++)
		if (at->last_ns < fact->last_ns)
			fact = at;
	if (!known)
		*fact = (struct sleep_fact){ .first_ns = now_ns, .tid = tid };
	fact->last_ns = now_ns;
	return fact;
}

void sleep_facts_note(struct sleep_facts *facts, const struct tasks *tasks,
		      const struct event *event)
{
	bool is_lock = event->kind == EVENT_LOCK_WAIT;
	struct sleep_fact *fact = note_sleep(
		facts, tasks, is_lock ? event->lock_wait.tid : event->held.tid, event->time_ns);

	if (is_lock)
		fact->owner_tid = event->lock_wait.owner_tid;
	else
		memcpy(fact->function, event->held.function, sizeof(fact->function));
}

const struct sleep_fact *sleep_facts_find(const struct sleep_facts *facts, int32_t tid,
					  uint64_t from_ns, uint64_t until_ns)
{
	for (const struct sleep_fact *at = facts->sleeps; at < facts->sleeps + SLEEP_FACTS_MAX;
	     at++)
		if (at->tid == tid && at->first_ns > from_ns && at->first_ns <= until_ns)
			return at;
	return NULL;
}

unsigned int sleep_facts_circle(const struct sleep_facts *facts, const struct tasks *tasks,
				int32_t tid, int32_t circle[CIRCLE_MAX])
{
	for (unsigned int count = 0; count < CIRCLE_MAX;) {
		const struct task *task = tasks_find(tasks, tid);
		const struct sleep_fact *fact =
			task && !task->exited &&
					(task->state == TASK_ASLEEP || task->state == TASK_UNSEEN) ?
				sleep_facts_find(facts, tid, task->left_ns, TIME_MAX_NS) :
				NULL;

		if (!fact || !fact->owner_tid)
			break;
		circle[count++] = tid;
		tid = fact->owner_tid;
		if (tid == circle[0])
			return count;
	}
	return 0;
}
