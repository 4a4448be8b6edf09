#include "analyzer/hitches/facts.h"

/* Long enough for the next heartbeat's facts, and for the next reading of steal time. */
#define HOLD_NS (300 * NS_PER_MS)
#define STEAL_HOLD_NS (1200 * NS_PER_MS)
#define WITHHELD_MIN_NS (20 * NS_PER_MS)

void hitch_facts_note(struct hitch_facts *facts, const struct event *event)
{
	bool steal = event->kind == EVENT_STEAL;
	uint64_t length_ns = steal ? event->steal.steal_ns : event->throttled.throttled_ns;
	uint64_t at = facts->withheld_count % WITHHELD_MAX;

	if (event->kind == EVENT_HELD) {
		if (event->held.function[0])
			facts->held = event->held;
		return;
	}
	facts->has_steal |= steal;
	if (length_ns < WITHHELD_MIN_NS)
		return;
	facts->withheld[at].time_ns = event->time_ns;
	facts->withheld[at].length_ns = MIN(length_ns, TIME_MAX_NS / WITHHELD_MAX);
	facts->withheld[at].pid = steal ? 0 : event->throttled.pid;
	facts->withheld_count++;
}

/* A quota's throttling adds up. Steal time is by CPU, and a thread runs on one at a time. */
static bool was_withheld(const struct hitch_facts *facts, const struct hitch *hitch, int32_t pid)
{
	uint64_t until_ns = hitch_end_ns(hitch) + (pid ? HOLD_NS : STEAL_HOLD_NS), sum_ns = 0;

	for (uint64_t i = 0; i < MIN(facts->withheld_count, WITHHELD_MAX); i++)
		if (facts->withheld[i].pid == pid && facts->withheld[i].time_ns > hitch->start_ns &&
		    facts->withheld[i].time_ns <= until_ns)
			sum_ns = pid ? sum_ns + facts->withheld[i].length_ns :
				       MAX(sum_ns, facts->withheld[i].length_ns);
	return sum_ns > hitch->cause_ns / 2;
}

void hitch_facts_apply(const struct hitch_facts *facts, struct hitch *hitch)
{
	bool waited = hitch->state == STEP_RUNNABLE || hitch->state == STEP_UNSERVED;

	if (waited && hitch->waiter.process.id &&
	    was_withheld(facts, hitch, hitch->waiter.process.id)) {
		for (unsigned int i = 0; i < hitch->step_count; i++)
			if (hitch->path[i].state == hitch->state &&
			    hitch->path[i].actor.process.id == hitch->waiter.process.id) {
				hitch->path[i].state = STEP_THROTTLED;
				hitch->path[i].holder = (struct actor){ 0 };
			}
		hitch->state = STEP_THROTTLED;
		hitch->cause = CAUSE_THROTTLED;
		hitch->culprit = hitch->waiter;
		hitch->doubt = NULL;
	} else if ((waited || hitch->state == STEP_RUNNING) && was_withheld(facts, hitch, 0)) {
		hitch->cause = CAUSE_UNKNOWN;
		hitch->culprit = (struct actor){ 0 };
		hitch->doubt =
			"Steal time shows that the host took a CPU for about as long, so the "
			"thread may only have seemed busy.";
	}
	if (facts->held.tid == hitch->waiter.thread.id && hitch->cause == CAUSE_IO &&
	    facts->held.since_ns >= hitch->start_ns && facts->held.since_ns < hitch_end_ns(hitch))
		memcpy(hitch->function, facts->held.function, sizeof(hitch->function));
}

uint64_t hitch_facts_delay_ns(const struct hitch_facts *facts)
{
	return facts->has_steal ? STEAL_HOLD_NS : HOLD_NS;
}
