#include "analyzer/hitches/books/account.h"

#include <stdlib.h>

#include "shared/memory.h"

const struct rolling_shape stream_shape = { sizeof(struct stream_figures), 1 };

void account_free(struct account *account)
{
	if (!account)
		return;
	rolling_clear(&account->figures, &stream_shape);
	history_clear(&account->history);
	free(account->slowest);
	free(account);
}

struct stream_figures *account_figures(struct account *account, const struct timeline *timeline)
{
	return rolling_at(&account->figures, &stream_shape, timeline->slot);
}

struct spell spell_cut(struct spell spell, uint64_t from_ns, uint64_t until_ns)
{
	spell.duration_ns =
		overlap_ns(spell.start_ns, spell.start_ns + spell.duration_ns, from_ns, until_ns);
	spell.start_ns = MAX(spell.start_ns, from_ns);
	return spell;
}

void stills_add(struct spell stills[STILLS_KEPT + 1], struct spell spell)
{
	unsigned int at = STILLS_KEPT;

	if (spell.kind != TIME_IDLE && spell.kind != TIME_UNEXPLAINED)
		return;
	for (; at && stills[at - 1].duration_ns < spell.duration_ns; at--)
		stills[at] = stills[at - 1];
	stills[at] = spell;
}

void account_spell(struct account *account, const struct timeline *timeline, struct spell spell)
{
	uint64_t slot_ns = timeline->slot_ns, from_ns, until_ns;

	account->counted_ns = MAX(account->counted_ns, spell.start_ns + spell.duration_ns);
	spell = spell_cut(spell, timeline->from_ns, timeline->now_ns);
	if (!spell.duration_ns)
		return;
	account->total_ns[spell.kind] += spell.duration_ns;
	stills_add(account->stills, spell);
	if (spell.kind == TIME_UNEXPLAINED)
		account->unexplained = spell;
	from_ns = spell.start_ns - timeline->from_ns;
	until_ns = from_ns + spell.duration_ns;
	for (uint64_t number = MAX(from_ns / slot_ns, excess(timeline->slot + 1, ROLLING_SLOTS));
	     number <= timeline->slot && number * slot_ns < until_ns; number++) {
		typeof(*account->slots) *slot = &account->slots[number % ROLLING_SLOTS];

		if (slot->number != number)
			*slot = (typeof(*slot)){ .number = number };
		slot->time_ns[spell.kind] +=
			overlap_ns(from_ns, until_ns, number * slot_ns, (number + 1) * slot_ns);
	}
}

void account_sum_time(const struct account *account, uint64_t first_slot,
		      uint64_t time_ns[TIME_KINDS])
{
	for (enum time_kind kind = 0; kind < TIME_KINDS; kind++) {
		time_ns[kind] += first_slot == ROLLING_ALL ? account->total_ns[kind] : 0;
		for (unsigned int i = 0; first_slot != ROLLING_ALL && i < ROLLING_SLOTS; i++)
			if (account->slots[i].number >= first_slot)
				time_ns[kind] += account->slots[i].time_ns[kind];
	}
}

void account_frame(struct account *account, const struct timeline *timeline,
		   const struct stream_gap *gap, const struct hitch *hitch, bool is_late)
{
	uint64_t end_ns = gap->start_ns + gap->duration_ns;
	uint64_t length_ns = excess(end_ns, MAX(gap->start_ns, timeline->from_ns));
	struct stream_figures *figures = account_figures(account, timeline);

	if (!length_ns || end_ns > timeline->now_ns)
		return;
	histogram_add(&figures->frame_ns, length_ns);
	history_add(&account->history, end_ns - timeline->from_ns,
		    &(struct history_sample){ .value_ns = length_ns, .late = is_late });
	if (is_late) {
		figures->late[hitch->cause]++;
		figures->late_excess_ns[hitch->cause] +=
			excess(length_ns, known_or_zero(gap->pace_ns));
	}
	if (!hitch || (account->slowest && account->slowest->duration_ns >= length_ns))
		return;
	account->slowest = memory_resize(account->slowest, 1, sizeof(*hitch));
	*account->slowest = *hitch;
	account->slowest->is_on_time = !is_late && !account->slowness;
	hitch_cut(account->slowest, timeline->from_ns, end_ns);
}
