/* What a live run has seen in /proc of threads that sleep: where, and on whose mutex. */
#pragma once

#include "analyzer/hitches/hitch.h"

#define SLEEP_FACTS_MAX 128
#define CIRCLE_MAX 8
/* A fact that is repeated at each heartbeat has ended when it has missed two. */
#define FACT_LAPSE_NS (600 * NS_PER_MS)

struct sleep_fact {
	uint64_t first_ns, last_ns; /* when it was seen */
	int32_t tid, owner_tid; /* the owner of the mutex that it waits for, or 0 */
	char function[sizeof(((struct event_held *)0)->function)];
};

/* All zeros is an empty one. */
struct sleep_facts {
	struct sleep_fact sleeps[SLEEP_FACTS_MAX];
};

/* Takes HELD, BLOCKED and LOCK_WAIT. */
void sleep_facts_note(struct sleep_facts *facts, const struct tasks *tasks,
		      const struct event *event);
/* What was seen of @tid while it slept from @from_ns to @until_ns; or NULL. */
const struct sleep_fact *sleep_facts_find(const struct sleep_facts *facts, int32_t tid,
					  uint64_t from_ns, uint64_t until_ns);
/* Lists the threads from @tid on, if each still waits for a lock of the next. Returns how many. */
unsigned int sleep_facts_circle(const struct sleep_facts *facts, const struct tasks *tasks,
				int32_t tid, int32_t circle[CIRCLE_MAX]);
