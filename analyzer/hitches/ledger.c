#include "analyzer/hitches/ledger.h"

#include <stdlib.h>

#include "shared/memory.h"

/* An unended hitch that no stream has offered for this long is over. */
#define SILENT_NS (600 * NS_PER_MS)
/* With no cause in common, two hitches are one event only if they began this close together. */
#define TOGETHER_NS NS_PER_S

void ledger_exit(struct ledger *ledger)
{
	for (unsigned int i = 0; i < ledger->open_count; i++)
		free(ledger->open[i]);
	for (unsigned int i = 0; i < ledger->longest.count; i++)
		free(ledger->longest.items[i]);
}

static void unlist(struct hitch_list *list, unsigned int index)
{
	free(list->items[index]);
	for (list->count--; index < list->count; index++)
		list->items[index] = list->items[index + 1];
}

static void uncount(struct ledger *ledger, const struct open_hitch *open)
{
	struct hitch_list *list = &ledger->longest;

	if (!open->counted_ns)
		return;
	ledger->counts[open->counted_cause]--;
	ledger->frozen_ns[open->counted_cause] -= open->counted_ns;
	for (unsigned int i = list->count; i--;)
		if (list->items[i]->serial == open->hitch.serial)
			unlist(list, i);
}

static void count(struct ledger *ledger, struct open_hitch *open)
{
	const struct hitch *hitch = &open->hitch;
	struct hitch_list *list = &ledger->longest;
	unsigned int at = list->count++;

	open->counted_cause = hitch->cause;
	open->counted_ns = hitch->duration_ns;
	ledger->counts[hitch->cause]++;
	ledger->frozen_ns[hitch->cause] += hitch->duration_ns;
	for (; at && list->items[at - 1]->duration_ns < hitch->duration_ns; at--)
		list->items[at] = list->items[at - 1];
	list->items[at] = memory_zeroed(1, sizeof(*hitch));
	*list->items[at] = *hitch;
	for (at = list->count; at-- > HITCHES_KEPT;)
		if (list->items[at]->ended)
			unlist(list, at);
}

static void report(struct ledger *ledger, struct open_hitch *open)
{
	bool is_new = !open->counted_ns;

	if (open->closed)
		return;
	hitch_facts_apply(&ledger->facts, &open->hitch);
	if (open->hitch.ended)
		streams_count_hitch(ledger->streams, ledger->timeline, &open->hitch);
	uncount(ledger, open);
	count(ledger, open);
	ledger->listener.hitch(ledger->listener.context, &open->hitch, is_new);
	if (open->hitch.ended)
		open->hitch.reported_ns = open->hitch.duration_ns;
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

static void withdraw(struct ledger *ledger, unsigned int index)
{
	uncount(ledger, ledger->open[index]);
	ledger->listener.withdrawn(ledger->listener.context, &ledger->open[index]->hitch);
	drop(ledger, index);
}

void ledger_withdraw(struct ledger *ledger, uint64_t since_ns, uint64_t until_ns)
{
	for (unsigned int i = ledger->open_count; i--;) {
		const struct hitch *hitch = &ledger->open[i]->hitch;

		if (ledger->open[i]->closed || hitch->start_ns >= until_ns ||
		    hitch_end_ns(hitch) <= since_ns)
			continue;
		withdraw(ledger, i);
	}
}

void ledger_withdraw_freeze(struct ledger *ledger, uint32_t stream_id)
{
	for (unsigned int i = ledger->open_count; i--;)
		if (!ledger->open[i]->hitch.ended &&
		    ledger->open[i]->hitch.streams[0].id == stream_id)
			withdraw(ledger, i);
}

static bool is_unclear(const struct hitch *hitch)
{
	return hitch->cause == CAUSE_UNKNOWN || hitch->is_mixed;
}

static bool is_update(const struct hitch *a, const struct hitch *b)
{
	return a->start_ns == b->start_ns && a->streams[0].id == b->streams[0].id &&
	       (a->streams[0].id || a->own.process.id == b->own.process.id);
}

static bool same_event(const struct hitch *a, const struct hitch *b)
{
	uint64_t shared_ns = overlap_ns(a->start_ns, hitch_end_ns(a), b->start_ns, hitch_end_ns(b));
	uint64_t apart_ns = MAX(a->start_ns, b->start_ns) - MIN(a->start_ns, b->start_ns);
	int32_t a_pid = a->culprit.process.id, b_pid = b->culprit.process.id;

	if (shared_ns < MIN(a->duration_ns, b->duration_ns) / 2)
		return false;
	if (a->streams[0].id && a->streams[0].id == b->streams[0].id)
		return true;
	if (is_unclear(a) || is_unclear(b))
		return apart_ns < TOGETHER_NS;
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

static void add_stream(struct hitch *hitch, const struct stream_gap *gap)
{
	for (struct stream_gap *at = hitch->streams; at < hitch->streams + hitch->stream_count;
	     at++) {
		if (at->id != gap->id ||
		    !overlap_ns(at->start_ns, at->start_ns + at->duration_ns, gap->start_ns,
				gap->start_ns + gap->duration_ns))
			continue;
		at->duration_ns = MAX(at->duration_ns, gap->duration_ns);
		at->counted_ns = MAX(at->counted_ns, gap->counted_ns);
		return;
	}
	if (hitch->stream_count < HITCH_STREAMS_MAX)
		hitch->streams[hitch->stream_count++] = *gap;
}

static void join(struct hitch *into, const struct hitch *hitch)
{
	struct hitch other = *hitch;

	if (is_update(into, hitch) && hitch->cause == CAUSE_UNKNOWN) {
		/* The history of a long freeze may be gone by the time that it ends. */
		into->duration_ns = hitch->duration_ns;
		into->ended = hitch->ended;
	} else if (is_update(into, hitch) || hitch->duration_ns / 2 > into->duration_ns ||
		   (precedence(hitch) > precedence(into) &&
		    hitch->duration_ns >= into->duration_ns / 2)) {
		other = *into;
		*into = *hitch;
		into->serial = other.serial;
		into->reported_ns = other.reported_ns;
	}
	for (unsigned int i = 0; i < other.stream_count; i++)
		add_stream(into, &other.streams[i]);
}

/* Only a hitch that has ended can make room. */
static bool make_room(struct ledger *ledger)
{
	for (unsigned int i = 0; i < ledger->open_count && ledger->open_count == HITCHES_OPEN_MAX;
	     i++)
		if (ledger->open[i]->hitch.ended)
			close_hitch(ledger, i);
	return ledger->open_count < HITCHES_OPEN_MAX;
}

bool ledger_offer(struct ledger *ledger, const struct hitch *hitch)
{
	struct open_hitch *open = NULL;

	for (unsigned int i = 0; i < ledger->open_count && !open; i++)
		if (is_update(&ledger->open[i]->hitch, hitch) ||
		    (!ledger->open[i]->closed && same_event(&ledger->open[i]->hitch, hitch)))
			open = ledger->open[i];
	if (open) {
		join(&open->hitch, hitch);
	} else if (make_room(ledger)) {
		open = ledger->open[ledger->open_count++] = memory_zeroed(1, sizeof(*open));
		open->hitch = *hitch;
		open->hitch.serial = ++ledger->last_serial;
	} else {
		return false;
	}
	open->offered_ns = ledger->timeline->now_ns;
	open->lapsed = open->closed = false;
	return true;
}

void ledger_tick(struct ledger *ledger, uint64_t undecided_ns)
{
	uint64_t now_ns = ledger->timeline->now_ns;

	for (unsigned int i = 0; i < ledger->open_count;) {
		struct open_hitch *open = ledger->open[i];
		uint64_t end_ns = hitch_end_ns(&open->hitch);
		bool is_due;

		if (!open->hitch.ended && now_ns > open->offered_ns + SILENT_NS)
			open->hitch.ended = open->lapsed = true;
		is_due = open->hitch.ended && end_ns <= undecided_ns &&
			 now_ns >= end_ns + hitch_facts_delay_ns(&ledger->facts);
		if (is_due && !open->lapsed) {
			close_hitch(ledger, i);
			continue;
		}
		if (is_due || !open->hitch.ended)
			report(ledger, open);
		open->closed |= is_due;
		i++;
	}
}

void ledger_finish(struct ledger *ledger)
{
	while (ledger->open_count)
		close_hitch(ledger, 0);
}
