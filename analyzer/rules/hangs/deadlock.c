/* The rule deadlock: threads that each wait for a mutex that the next one holds. */
#include <stdio.h>

#include "analyzer/hitches/words.h"
#include "analyzer/rules/rule.h"
#include "analyzer/stacks/words.h"

/* "save_document waits for a lock held by its thread speller, whose flush_cache waits for ..." */
static struct hitch_words describe(const struct rule_run *run, const int32_t *circle,
				   unsigned int count)
{
	struct actor first = actor_of(&run->trackers->tasks, circle[0]);
	struct hitch_words words = { "" };
	size_t used = 0;

	for (unsigned int i = 0; i < count && used < sizeof(words.s); i++) {
		struct stack_words function =
			stacks_waiting_in(run->hitches->stacks, NULL, circle[i]);
		struct actor holder = actor_of(&run->trackers->tasks, circle[(i + 1) % count]);
		struct hitch_words own = hitch_name_of(&first, &first);

		const char *waiter = function.s[0] ? (i ? ", whose " : "") : i ? ", which" : own.s;
		used += (size_t)snprintf(words.s + used, sizeof(words.s) - used,
					 "%.100s%.120s waits for %s held by %.160s", waiter,
					 function.s, i ? "one" : "a lock",
					 count == 1 ? "the same thread" :
						      hitch_name_of(&holder, &first).s);
	}
	return words;
}

static void report(const struct rule_run *run, const struct sleep_fact *fact, const int32_t *circle,
		   unsigned int count)
{
	struct who process = actor_of(&run->trackers->tasks, circle[0]).process;
	struct occurrence occurrence = { .subject = rule_subject(-1, &process),
					 .since_ns = fact->first_ns,
					 /* The latest has the stacks, which come late. */
					 .weight = (double)run->now_ns,
					 .side = SIDE_GUEST,
					 .task = process };

	occurrence_note(&occurrence, "threads", count);
	rule_report(run, &occurrence, "%s is deadlocked: %s", text_name(process.name).s,
		    describe(run, circle, count).s);
}

static void deadlock_tick(const struct rule_run *run)
{
	const struct sleep_facts *facts = &run->hitches->evidence.facts;

	for (const struct sleep_fact *at = facts->sleeps; at < facts->sleeps + SLEEP_FACTS_MAX;
	     at++) {
		int32_t circle[CIRCLE_MAX], least = at->tid;
		unsigned int count =
			at->owner_tid && at->last_ns + 2 * FACT_LAPSE_NS > run->now_ns ?
				sleep_facts_circle(facts, &run->trackers->tasks, at->tid, circle) :
				0;

		/* Tell of each circle once, from the thread with the lowest id. */
		for (unsigned int i = 0; i < count; i++)
			least = MIN(least, circle[i]);
		if (count && least == at->tid)
			report(run, at, circle, count);
	}
}

const struct rule rule_deadlock = {
	.name = "deadlock",
	.severity = SEVERITY_ERROR,
	.summary = "Threads of a program each wait for a lock that the next one holds.",
	.advice = "It will not go on by itself, so end it. Its code must take those locks in one "
		  "order; the hitch's stacks show where it takes them.",
	.nature = RULE_STATE,
	.per_process = true,
	.needs = NEED_HEARTBEAT,
	.outright = true,
	.tick = deadlock_tick,
};
