#include "analyzer/hitches/ledger.h"

#include <stdlib.h>

#include "shared/memory.h"

/* Long enough for the next heartbeat's facts, and for the next reading of steal time. */
#define HOLD_NS (300 * NS_PER_MS)
#define STEAL_HOLD_NS (1200 * NS_PER_MS)
/* An unended hitch that no stream has offered for this long is over. */
#define SILENT_NS (600 * NS_PER_MS)
#define WITHHELD_MIN_NS (20 * NS_PER_MS)

void ledger_exit(struct ledger *ledger)
{
	for (unsigned int i = 0; i < ledger->open_count; i++)
		free(ledger->open[i]);
	for (unsigned int i = 0; i < ledger->longest.count; i++)
		free(ledger->longest.items[i]);
}

void ledger_note(struct ledger *ledger, const struct event *event)
{
	bool steal = event->kind == EVENT_STEAL;
	uint64_t length_ns = steal ? event->steal.steal_ns : event->throttled.throttled_ns;
	uint64_t at = ledger->withheld_count % LEDGER_FACTS;

	if (event->kind == EVENT_HELD) {
		if (event->held.function[0])
			ledger->held = event->held;
		return;
	}
	ledger->has_steal |= steal;
	if (length_ns < WITHHELD_MIN_NS)
		return;
	ledger->withheld[at].time_ns = event->time_ns;
	ledger->withheld[at].length_ns = MIN(length_ns, TIME_MAX_NS / LEDGER_FACTS);
	ledger->withheld[at].pid = steal ? 0 : event->throttled.pid;
	ledger->withheld_count++;
}

/* A quota's throttling adds up. Steal time is by CPU, and a thread runs on one at a time. */
static bool was_withheld(const struct ledger *ledger, const struct hitch *hitch, int32_t pid)
{
	uint64_t until_ns = hitch_end_ns(hitch) + (pid ? HOLD_NS : STEAL_HOLD_NS), sum_ns = 0;

	for (uint64_t i = 0; i < MIN(ledger->withheld_count, LEDGER_FACTS); i++)
		if (ledger->withheld[i].pid == pid &&
		    ledger->withheld[i].time_ns > hitch->start_ns &&
		    ledger->withheld[i].time_ns <= until_ns)
			sum_ns = pid ? sum_ns + ledger->withheld[i].length_ns :
				       MAX(sum_ns, ledger->withheld[i].length_ns);
	return sum_ns > hitch->cause_ns / 2;
}

/* The scheduler's events show neither a quota on a busy CPU, nor a CPU that the host has taken. */
static void apply_facts(const struct ledger *ledger, struct hitch *hitch)
{
	bool waited = hitch->state == STEP_RUNNABLE || hitch->state == STEP_UNSERVED;

	if (waited && hitch->waiter.process.id &&
	    was_withheld(ledger, hitch, hitch->waiter.process.id)) {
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
	} else if ((waited || hitch->state == STEP_RUNNING) && was_withheld(ledger, hitch, 0)) {
		hitch->cause = CAUSE_UNKNOWN;
		hitch->culprit = (struct actor){ 0 };
		hitch->doubt =
			"Steal time shows that the host took a CPU for about as long, so the "
			"thread may only have seemed busy.";
	}
	if (ledger->held.tid == hitch->waiter.thread.id && hitch->cause == CAUSE_IO &&
	    ledger->held.since_ns >= hitch->start_ns && ledger->held.since_ns < hitch_end_ns(hitch))
		memcpy(hitch->function, ledger->held.function, sizeof(hitch->function));
}

static void uncount(struct ledger *ledger, const struct open_hitch *open)
{
	struct hitch_list *list = &ledger->longest;
	unsigned int kept = 0;

	if (!open->counted_ns)
		return;
	ledger->counts[open->counted_cause]--;
	ledger->frozen_ns[open->counted_cause] -= open->counted_ns;
	for (unsigned int i = 0; i < list->count; i++) {
		if (list->items[i]->serial == open->hitch.serial)
			free(list->items[i]);
		else
			list->items[kept++] = list->items[i];
	}
	list->count = kept;
}

static void count(struct ledger *ledger, struct open_hitch *open)
{
	const struct hitch *hitch = &open->hitch;
	struct hitch_list *list = &ledger->longest;
	unsigned int at = list->count;

	open->counted_cause = hitch->cause;
	open->counted_ns = hitch->duration_ns;
	ledger->counts[hitch->cause]++;
	ledger->frozen_ns[hitch->cause] += hitch->duration_ns;
	if (at == HITCHES_KEPT && list->items[--at]->duration_ns >= hitch->duration_ns)
		return;
	if (at == list->count)
		list->count++;
	else
		free(list->items[at]);
	for (; at && list->items[at - 1]->duration_ns < hitch->duration_ns; at--)
		list->items[at] = list->items[at - 1];
	list->items[at] = memory_zeroed(1, sizeof(*hitch));
	*list->items[at] = *hitch;
}

static void report(struct ledger *ledger, struct open_hitch *open)
{
	bool is_new = !open->counted_ns;

	apply_facts(ledger, &open->hitch);
	uncount(ledger, open);
	count(ledger, open);
	ledger->listener.hitch(ledger->listener.context, &open->hitch, is_new);
}

static void drop(struct ledger *ledger, unsigned int index)
{
	free(ledger->open[index]);
	for (ledger->open_count--; index < ledger->open_count; index++)
		ledger->open[index] = ledger->open[index + 1];
}

static void close_hitch(struct ledger *ledger, unsigned int index)
{
	report(ledger, ledger->open[index]);
	drop(ledger, index);
}

void ledger_withdraw(struct ledger *ledger, uint64_t since_ns, uint64_t until_ns)
{
	for (unsigned int i = ledger->open_count; i--;) {
		const struct hitch *hitch = &ledger->open[i]->hitch;

		if (hitch->start_ns >= until_ns || hitch_end_ns(hitch) <= since_ns)
			continue;
		uncount(ledger, ledger->open[i]);
		drop(ledger, i);
	}
}

static bool is_unclear(const struct hitch *hitch)
{
	return hitch->cause == CAUSE_UNKNOWN || hitch->is_mixed;
}

static bool same_event(const struct hitch *a, const struct hitch *b)
{
	uint64_t shared_ns =
		excess(MIN(hitch_end_ns(a), hitch_end_ns(b)), MAX(a->start_ns, b->start_ns));
	int32_t a_pid = a->culprit.process.id, b_pid = b->culprit.process.id;

	if (shared_ns < MIN(a->duration_ns, b->duration_ns) / 2)
		return false;
	if (is_unclear(a) || is_unclear(b) || (a->streams[0] && a->streams[0] == b->streams[0]))
		return true;
	return a->cause == b->cause &&
	       (a->cause == CAUSE_CPU_WAIT || !a_pid || !b_pid || a_pid == b_pid);
}

/*
 * Which stream's view of an event is reported. A client that held up the display is the place to
 * look, but the display comes first when the compositor or the host held up the clients.
 */
static int precedence(const struct hitch *hitch)
{
	bool through_client = hitch->cause != CAUSE_HOST && hitch->cause != CAUSE_VM_PAUSE &&
			      hitch->waiter.process.id != hitch->own.process.id &&
			      !name_is_worker(hitch->waiter.thread.name);
	int rank = !hitch->on_display ? 1 : through_client || hitch->is_mixed ? 0 : 2;

	return rank + (is_unclear(hitch) || hitch->pace_ns == UNKNOWN ? 0 : 3);
}

static void add_stream(struct hitch *hitch, uint32_t id)
{
	for (unsigned int i = 0; i < hitch->stream_count; i++)
		if (hitch->streams[i] == id)
			return;
	if (hitch->stream_count < HITCH_STREAMS_MAX)
		hitch->streams[hitch->stream_count++] = id;
}

static void join(struct hitch *into, const struct hitch *hitch)
{
	bool is_update = hitch->streams[0] == into->streams[0] && hitch->start_ns == into->start_ns;
	struct hitch other = *hitch;

	if (is_update && hitch->cause == CAUSE_UNKNOWN) {
		/* The history of a long freeze may be gone by the time that it ends. */
		into->duration_ns = hitch->duration_ns;
		into->ended = hitch->ended;
	} else if (is_update || hitch->duration_ns / 2 > into->duration_ns ||
		   (precedence(hitch) > precedence(into) &&
		    hitch->duration_ns >= into->duration_ns / 2)) {
		other = *into;
		*into = *hitch;
		into->serial = other.serial;
	}
	for (unsigned int i = 0; i < other.stream_count; i++)
		add_stream(into, other.streams[i]);
}

void ledger_offer(struct ledger *ledger, const struct hitch *hitch, uint64_t now_ns)
{
	struct open_hitch *open = NULL;

	for (unsigned int i = 0; i < ledger->open_count && !open; i++)
		if (same_event(&ledger->open[i]->hitch, hitch))
			open = ledger->open[i];
	if (open) {
		join(&open->hitch, hitch);
	} else {
		if (ledger->open_count == LEDGER_OPEN_MAX)
			close_hitch(ledger, 0);
		open = ledger->open[ledger->open_count++] = memory_zeroed(1, sizeof(*open));
		open->hitch = *hitch;
		open->hitch.serial = ++ledger->last_serial;
	}
	open->offered_ns = now_ns;
}

void ledger_tick(struct ledger *ledger, uint64_t now_ns, uint64_t undecided_ns)
{
	uint64_t hold_ns = ledger->has_steal ? STEAL_HOLD_NS : HOLD_NS;

	for (unsigned int i = 0; i < ledger->open_count;) {
		struct open_hitch *open = ledger->open[i];
		uint64_t end_ns = hitch_end_ns(&open->hitch);

		open->hitch.ended |= now_ns > open->offered_ns + SILENT_NS;
		if (open->hitch.ended && now_ns >= end_ns + hold_ns && end_ns <= undecided_ns) {
			close_hitch(ledger, i);
			continue;
		}
		if (!open->hitch.ended)
			report(ledger, open);
		i++;
	}
}

void ledger_finish(struct ledger *ledger)
{
	while (ledger->open_count)
		close_hitch(ledger, 0);
}
