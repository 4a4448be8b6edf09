#include "analyzer/hitches/books/books.h"

#include <utlist.h>

#include "analyzer/hitches/verdict/gap.h"

static struct spell spell_of(const struct gap *gap, const struct hitch *hitch)
{
	struct spell spell = { gap->hitch.start_ns, gap->hitch.duration_ns, TIME_MOVING,
			       gap->reason };

	if (gap->verdict == GAP_UNEXPLAINED ? !hitch || hitch->unexplained :
					      hitch && hitch->unexplained) {
		spell.kind = TIME_UNEXPLAINED;
		spell.reason = gap->is_blind ? "while events were missing" :
					       "for a reason that the trace does not show";
	} else if (hitch) {
		spell.kind = TIME_FROZEN;
	} else if (gap->verdict <= GAP_UNEVEN || !gap->ends_in_frame) {
		spell.kind = TIME_IDLE;
	}
	return spell;
}

/* How a gap counts until it is settled. */
static struct spell unsettled_spell(const struct gap *gap)
{
	const struct gap *first = gap->first ? gap->first : gap;
	bool is_early = !gap->hitch.ended && gap->hitch.duration_ns < FREEZE_NS;

	if (is_early)
		return (struct spell){ gap->hitch.start_ns, gap->hitch.duration_ns, TIME_MOVING,
				       NULL };
	return spell_of(gap, first->is_shown ? &first->hitch : NULL);
}

static struct account *account_of(const struct hitches *hitches, uint32_t stream_id)
{
	const struct frame_stream *stream = streams_find(&hitches->books->streams, stream_id);

	return stream ? stream->account : NULL;
}

void books_add_quick(struct hitches *hitches, uint32_t stream_id, uint64_t start_ns,
		     uint64_t interval_ns)
{
	const struct timeline *timeline = &hitches->books->trackers->timeline;
	struct account *account = account_of(hitches, stream_id);

	if (!account)
		return;
	account_spell(account, timeline,
		      (struct spell){ start_ns, interval_ns, TIME_MOVING, NULL });
	account_frame(account, timeline,
		      &(struct stream_gap){ stream_id, start_ns, interval_ns, 0 }, NULL, false);
}

void books_add_gap(struct hitches *hitches, const struct gap *gap, const struct hitch *hitch)
{
	const struct timeline *timeline = &hitches->books->trackers->timeline;
	struct account *account = account_of(hitches, gap->hitch.streams[0].id);
	struct spell spell = spell_of(gap, hitch);

	if (!account)
		return;
	account_spell(account, timeline, spell);
	if (hitch && spell_cut(spell, timeline->from_ns, timeline->now_ns).duration_ns)
		account_figures(account, timeline)->hitches++;
	/* A stream that only shared the fate of another has that one's explanation. */
	if (gap->ends_in_frame && (hitch || spell.kind == TIME_MOVING))
		account_frame(account, timeline, &gap->hitch.streams[0],
			      hitch && gap->verdict < GAP_UNEXPLAINED ? hitch : &gap->hitch,
			      hitch || gap->verdict >= GAP_LATE);
}

void books_sum_time(const struct hitches *hitches, const struct frame_stream *stream,
		    uint64_t first_slot, uint64_t time_ns[TIME_KINDS],
		    struct spell stills[STILLS_KEPT + 1])
{
	const struct timeline *timeline = &hitches->trackers->timeline;
	const struct account *account = stream->account;
	uint64_t from_ns = timeline->from_ns + first_slot * timeline->slot_ns;
	uint64_t until_ns = account->exited_ns ? account->exited_ns : timeline->now_ns;
	struct spell spell,
		rest = { .start_ns = account->counted_ns, .reason = "with nothing to draw" };
	bool lacks_unexplained = true;
	const struct gap *gap;

	account_sum_time(account, first_slot, time_ns);
	for (const struct spell *at = account->stills; at < account->stills + STILLS_KEPT; at++) {
		stills_add(stills, spell_cut(*at, from_ns, timeline->now_ns));
		lacks_unexplained &= at->start_ns != account->unexplained.start_ns;
	}
	if (lacks_unexplained)
		stills_add(stills, spell_cut(account->unexplained, from_ns, timeline->now_ns));
	DL_FOREACH(hitches->gaps, gap) {
		if (gap->hitch.streams[0].id != stream->id)
			continue;
		spell = spell_cut(unsettled_spell(gap), from_ns, timeline->now_ns);
		time_ns[spell.kind] += spell.duration_ns;
		stills_add(stills, spell);
		rest.start_ns = MAX(rest.start_ns, hitch_end_ns(&gap->hitch));
	}
	/* The time since then has yet to be judged. */
	rest.duration_ns = excess(until_ns, rest.start_ns);
	rest.kind = rest.duration_ns < verdict_hitch_ns(&hitches->config.limits,
							stream_pace_ns(stream)) &&
				    stream_is_moving(stream) ?
			    TIME_MOVING :
			    TIME_IDLE;
	spell = spell_cut(rest, from_ns, timeline->now_ns);
	time_ns[spell.kind] += spell.duration_ns;
	stills_add(stills, spell);
}
