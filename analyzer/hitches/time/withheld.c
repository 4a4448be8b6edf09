#include "analyzer/hitches/time/withheld.h"

/* Long enough for the next heartbeat's facts, and for the next reading of steal time. */
#define HOLD_NS (300 * NS_PER_MS)
#define STEAL_HOLD_NS (1200 * NS_PER_MS)
/* Less than this explains no hitch, and would only crowd the ring. */
#define WITHHELD_MIN_NS (20 * NS_PER_MS)

static void note_withheld(struct withheld_time *facts, struct withheld withheld)
{
	withheld.length_ns = MIN(withheld.length_ns, TIME_MAX_NS / WITHHELD_MAX);
	if (withheld.length_ns >= WITHHELD_MIN_NS)
		facts->withheld[facts->withheld_count++ % WITHHELD_MAX] = withheld;
}

void withheld_note(struct withheld_time *facts, const struct event *event)
{
	uint64_t now_ns = event->time_ns, *last_ns;

	if (event->kind == EVENT_STEAL) {
		last_ns = &facts->last_steal_ns[event->steal.cpu % STEAL_CPUS];
		note_withheld(facts, (struct withheld){ now_ns, event->steal.steal_ns,
							MIN(*last_ns, event->steal.steal_ns), 0 });
		*last_ns = event->steal.steal_ns;
		facts->has_steal = true;
	} else if (event->kind == EVENT_THROTTLED) {
		note_withheld(facts, (struct withheld){ now_ns, event->throttled.throttled_ns, 0,
							event->throttled.pid });
	} else {
		/* Every run that gives FEATURES gives THROTTLED too. */
		facts->tells_of_quotas = true;
	}
}

/*
 * A quota's throttling adds up. Steal time is by CPU, and a thread runs on one at a time. What the
 * host takes in every second is spread over that second.
 */
static bool was_withheld(const struct withheld_time *facts, const struct hitch *hitch, int32_t pid)
{
	uint64_t until_ns = hitch_end_ns(hitch) + (pid ? HOLD_NS : STEAL_HOLD_NS), sum_ns = 0;
	double outside = (double)excess(NS_PER_S, hitch->duration_ns) / NS_PER_S;

	for (const struct withheld *at = facts->withheld;
	     at < facts->withheld + MIN(facts->withheld_count, WITHHELD_MAX); at++) {
		uint64_t length_ns =
			excess(at->length_ns, (uint64_t)(outside * (double)at->steady_ns));

		if (at->pid == pid && at->time_ns > hitch->start_ns && at->time_ns <= until_ns)
			sum_ns = pid ? sum_ns + length_ns : MAX(sum_ns, length_ns);
	}
	return sum_ns > hitch->cause_ns / 2;
}

static void restate(struct hitch *hitch, enum step_state state)
{
	for (struct hitch_step *at = hitch->path; at < hitch->path + hitch->step_count; at++)
		if (at->state == hitch->state && at->actor.process.id == hitch->waiter.process.id) {
			at->state = state;
			at->holder = (struct actor){ 0 };
		}
	hitch->state = state;
	hitch->cause = step_kinds[state].cause;
	hitch->by_monitor = false;
}

void withheld_apply(const struct withheld_time *facts, struct hitch *hitch)
{
	bool waited = hitch->state == STEP_RUNNABLE || hitch->state == STEP_UNSERVED ||
		      hitch->state == STEP_HELD_BACK;

	if (waited && hitch->waiter.process.id &&
	    was_withheld(facts, hitch, hitch->waiter.process.id)) {
		restate(hitch, STEP_THROTTLED);
		hitch->culprit = (struct actor){ hitch->waiter.process, hitch->waiter.process };
		hitch->doubt = NULL;
	} else if ((waited || hitch->state == STEP_RUNNING) && was_withheld(facts, hitch, 0)) {
		restate(hitch, STEP_STOLEN);
		hitch->culprit = (struct actor){ 0 };
		hitch->doubt =
			"Steal time shows that the host took a CPU for about as long, so the "
			"thread may only have seemed busy.";
	}
}

uint64_t withheld_delay_ns(const struct withheld_time *facts)
{
	return facts->has_steal ? STEAL_HOLD_NS : HOLD_NS;
}
