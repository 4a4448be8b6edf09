#include "analyzer/hitches/verdict/incidents.h"

#include <utlist.h>

#include "analyzer/hitches/books/books.h"
#include "shared/memory.h"

static void drop(struct hitches *hitches, struct gap *gap)
{
	struct frame_stream *stream = streams_find(&hitches->streams, gap->hitch.streams[0].id);

	if (stream && stream->account->open_gap == gap)
		stream->account->open_gap = NULL;
	gaps_remove(hitches, gap);
}

void incidents_settle_alone(struct hitches *hitches, struct gap *gap)
{
	books_add_gap(hitches, gap, NULL);
	drop(hitches, gap);
}

/* A gap that nothing explains is listed only if it was short, and its stream went on as before. */
static bool is_hitch(const struct gap *gap)
{
	return gap->verdict == GAP_HITCH ||
	       (gap->verdict == GAP_UNEXPLAINED && gap->ends_in_frame && !gap->is_blind &&
		gap->evidence.after == COURSE_MOVING && gap->hitch.duration_ns < 2 * FREEZE_NS);
}

static uint64_t shared_ns(const struct hitch *a, const struct hitch *b)
{
	return overlap_ns(a->start_ns, hitch_end_ns(a), b->start_ns, hitch_end_ns(b));
}

static bool is_unclear(const struct hitch *hitch)
{
	return hitch->cause == CAUSE_UNKNOWN || hitch->is_mixed;
}

/* A lag is part of another hitch only if that froze the very program that had the press. */
static bool same_incident(const struct hitch *a, const struct hitch *b)
{
	int32_t a_pid = a->culprit.process.id, b_pid = b->culprit.process.id;

	if (shared_ns(a, b) < MIN(a->duration_ns, b->duration_ns) / 2 ||
	    (!a->presses != !b->presses &&
	     (a->own.process.id != b->own.process.id || a->on_display || b->on_display)))
		return false;
	if (is_unclear(a) || is_unclear(b))
		return MAX(a->start_ns, b->start_ns) - MIN(a->start_ns, b->start_ns) < FREEZE_NS;
	return a->cause == b->cause &&
	       (a->cause == CAUSE_CPU_WAIT || !a_pid || !b_pid || a_pid == b_pid);
}

/* A display that stood still for the length of a client's hitch was frozen by it. */
static bool joins(const struct gap *gap, const struct gap *first)
{
	if (is_hitch(gap))
		return same_incident(&gap->hitch, &first->hitch);
	return gap->hitch.on_display && gap->evidence.before == COURSE_MOVING && !gap->is_blind &&
	       !first->hitch.presses &&
	       shared_ns(&gap->hitch, &first->hitch) > gap->hitch.duration_ns / 2;
}

/*
 * Which gap speaks for an incident. A client that held up the display is the place to look, but the
 * display comes first when the compositor or the host held up the clients.
 */
static int precedence(const struct hitch *hitch)
{
	bool through_client = hitch->cause != CAUSE_HOST && hitch->cause != CAUSE_VM_PAUSE &&
			      hitch->waiter.process.id != hitch->own.process.id &&
			      !name_is_worker(hitch->waiter.thread.name);
	int rank = hitch->on_display ? (through_client || hitch->is_mixed ? 0 : 3) :
				       2 - through_client;

	if (hitch->unexplained || !(hitch->stream_count || hitch->presses))
		return -1;
	return rank + (is_unclear(hitch) || hitch->presses ? 0 : 4);
}

/* Joins the gaps that lead to @first. */
static struct hitch join(const struct hitches *hitches, const struct gap *first)
{
	const struct gap *gap, *best = first;
	struct hitch joined;

	DL_FOREACH(hitches->gaps, gap)
		if (gap->first == first && is_hitch(gap) &&
		    ((gap->hitch.duration_ns / 2 > best->hitch.duration_ns &&
		      !gap->hitch.unexplained) ||
		     (precedence(&gap->hitch) > precedence(&best->hitch) &&
		      gap->hitch.duration_ns >= best->hitch.duration_ns / 2)))
			best = gap;
	joined = best->hitch;
	DL_FOREACH(hitches->gaps, gap) {
		if (gap->first != first || gap == best)
			continue;
		joined.presses += joined.presses ? gap->hitch.presses : 0;
		if (gap->hitch.stream_count && joined.stream_count < HITCH_STREAMS_MAX)
			joined.streams[joined.stream_count++] = gap->hitch.streams[0];
	}
	withheld_apply(&hitches->evidence.withheld, &joined);
	return joined;
}

/* It waits for the facts about it, and for a while for the other streams' gaps of the same time. */
static bool is_complete(const struct hitches *hitches, const struct gap *gap)
{
	uint64_t since_ns = hitches->trackers->timeline.now_ns - hitch_end_ns(&gap->hitch);
	const struct gap *other;

	if (hitches->finishing)
		return true;
	if (!gap->hitch.ended || !gap->is_decided ||
	    since_ns < withheld_delay_ns(&hitches->evidence.withheld))
		return false;
	DL_FOREACH(hitches->gaps, other)
		if (!other->is_decided && !other->rests && !other->is_shown &&
		    since_ns < 2 * FREEZE_NS && shared_ns(&gap->hitch, &other->hitch))
			return false;
	return true;
}

static void settle(struct hitches *hitches, struct gap *first)
{
	const struct timeline *timeline = &hitches->books->trackers->timeline;
	struct hitch hitch = join(hitches, first);
	struct hitches *books = hitches->books;
	/* A report may end before the frame was due. */
	bool is_reported =
		timeline->now_ns > hitch.start_ns + known_or_zero(verdict_late_ns(hitch.pace_ns));
	struct gap *gap, *next;

	DL_FOREACH_SAFE(hitches->gaps, gap, next) {
		if (gap->first != first || !(gap->hitch.ended || hitches->finishing))
			continue;
		withheld_apply(&hitches->evidence.withheld, &gap->hitch);
		books_add_gap(hitches, gap, is_reported ? &hitch : NULL);
		if (gap != first)
			drop(hitches, gap);
	}
	drop(hitches, first);
	if (!is_reported || !hitch_cut(&hitch, timeline->from_ns, timeline->now_ns) ||
	    !hitch_in_focus(&hitch, &books->trackers->tasks))
		return;
	store_add(&books->store, &hitch);
	books->listener.stored(books->listener.context, &hitch);
}

static void show(struct hitches *hitches, struct gap *first)
{
	const struct timeline *timeline = &hitches->trackers->timeline;
	struct hitch hitch = join(hitches, first);

	first->is_shown = true;
	if (!hitch_cut(&hitch, timeline->from_ns, timeline->now_ns) ||
	    !hitch_in_focus(&hitch, &hitches->trackers->tasks))
		return;
	hitches->current =
		memory_resize(hitches->current, hitches->current_count + 1, sizeof(hitch));
	hitches->current[hitches->current_count++] = hitch;
}

static struct gap *longest_lone_hitch(const struct hitches *hitches)
{
	struct gap *gap, *longest = NULL;

	DL_FOREACH(hitches->gaps, gap)
		if (!gap->first && is_hitch(gap) &&
		    (!longest || gap->hitch.duration_ns > longest->hitch.duration_ns))
			longest = gap;
	return longest;
}

/* The longest gap gathers the others, since two short ones within it need not overlap. */
static void find_incidents(struct hitches *hitches)
{
	struct gap *gap, *first;

	DL_FOREACH(hitches->gaps, gap)
		gap->first = NULL;
	while ((first = longest_lone_hitch(hitches)))
		DL_FOREACH(hitches->gaps, gap)
			if (!gap->first && (gap == first || joins(gap, first)))
				gap->first = first;
}

/* True if it was settled, and so has left the list. */
static bool advance_incident(struct hitches *hitches, struct gap *first)
{
	bool complete = true, is_shown = false;
	const struct gap *gap;

	DL_FOREACH(hitches->gaps, gap) {
		complete &= gap->first != first || (gap->rests && !gap->hitch.ended) ||
			    is_complete(hitches, gap);
		is_shown |= gap->first == first && gap->is_shown;
	}
	if (complete)
		settle(hitches, first);
	else if (is_shown)
		show(hitches, first);
	return complete;
}

void incidents_tick(struct hitches *hitches)
{
	struct gap *gap, *next;

	find_incidents(hitches);
	do {
		hitches->current_count = 0;
		DL_FOREACH(hitches->gaps, gap)
			if (gap->first == gap && advance_incident(hitches, gap))
				break;
	} while (gap);
	DL_FOREACH_SAFE(hitches->gaps, gap, next)
		if (!gap->first && is_complete(hitches, gap))
			incidents_settle_alone(hitches, gap);
}
