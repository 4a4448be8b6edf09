#include "collector/file/dat/choice.h"

#include <errno.h>
#include <stdio.h>

#include "collector/file/dat/pages.h"

struct kind_counts {
	uint64_t of[DAT_BUFFERS_MAX][EVENT_KINDS];
};

static const char *clock_of(const struct dat_index *index, unsigned int buffer)
{
	if (index->buffers[buffer].clock[0])
		return index->buffers[buffer].clock;
	return index->clock[0] ? index->clock : "local";
}

static const char *name_of(const struct dat_index *index, unsigned int buffer)
{
	return index->buffers[buffer].name[0] ? index->buffers[buffer].name : "(top level)";
}

static int check_clock(const char *clock, struct problem *problem)
{
	static const char *const in_ns[] = { "local",	 "global", "perf", "mono",
					     "mono_raw", "boot",   "tai" };

	for (size_t i = 0; i < ARRAY_SIZE(in_ns); i++)
		if (!strcmp(clock, in_ns[i]))
			return 0;
	return problem_set(problem, -ENOTSUP,
			   "this trace uses the clock '%s', which does not count nanoseconds; "
			   "record it again with 'trace-cmd record -C mono'",
			   clock);
}

static void count_kinds(struct dat_index *index, unsigned int buffer, uint64_t *counts)
{
	uint64_t kinds[DAT_BUFFERS_MAX] = { 0 };
	struct event events[64];
	struct dat_pages pages;
	size_t count;

	kinds[buffer] = UINT64_MAX;
	dat_pages_init(&pages, index, kinds);
	while ((count = dat_pages_read(&pages, events, ARRAY_SIZE(events))))
		while (count--)
			counts[events[count].kind]++;
	dat_pages_exit(&pages);
}

/* The instance whose clock the others must share: GPU events matter most, and then switches. */
static unsigned int find_main_instance(const struct dat_index *index,
				       const struct kind_counts *counts)
{
	static const enum event_kind ranks[] = { EVENT_GPU_QUEUE, EVENT_SWITCH, EVENT_WAKING,
						 EVENT_OTHER };

	for (size_t rank = 0; rank < ARRAY_SIZE(ranks); rank++) {
		unsigned int best = 0;

		for (unsigned int i = 1; i < index->buffer_count; i++)
			if (counts->of[i][ranks[rank]] > counts->of[best][ranks[rank]])
				best = i;
		if (counts->of[best][ranks[rank]])
			return best;
	}
	return index->extents[0].buffer;
}

static void assign_kind(struct dat_choice *choice, const struct dat_index *index,
			const struct kind_counts *counts, unsigned int primary, unsigned int kind)
{
	unsigned int best = primary;

	for (unsigned int i = 0; i < index->buffer_count; i++)
		if (counts->of[i][kind] > counts->of[best][kind])
			best = i;
	choice->kinds[best] |= EVENT_BIT(kind);
	for (unsigned int i = 0; i < index->buffer_count && !choice->warning[0]; i++)
		if (i != best && counts->of[i][kind])
			snprintf(choice->warning, sizeof(choice->warning),
				 "the instances %.40s and %.40s hold the same kinds of event; each "
				 "kind was read only from the instance that has most of it",
				 name_of(index, best), name_of(index, i));
}

static unsigned int assign_kinds(struct dat_choice *choice, struct dat_index *index)
{
	static const uint64_t nothing[EVENT_KINDS];
	struct kind_counts counts = { 0 };
	unsigned int primary;

	for (unsigned int i = 0; i < index->buffer_count; i++)
		count_kinds(index, i, counts.of[i]);
	primary = find_main_instance(index, &counts);
	for (unsigned int i = 0; i < index->buffer_count; i++) {
		if (!strcmp(clock_of(index, i), clock_of(index, primary)) ||
		    !memcmp(counts.of[i], nothing, sizeof(nothing)))
			continue;
		snprintf(choice->warning, sizeof(choice->warning),
			 "the instance %.40s was left out, because its clock is %.31s and that of "
			 "%.40s is %.31s",
			 name_of(index, i), clock_of(index, i), name_of(index, primary),
			 clock_of(index, primary));
		memset(counts.of[i], 0, sizeof(counts.of[i]));
	}
	for (unsigned int kind = 0; kind < EVENT_KINDS; kind++)
		if (kind != EVENT_OTHER && kind != EVENT_LOSS)
			assign_kind(choice, index, &counts, primary, kind);
	for (unsigned int i = 0; i < index->buffer_count; i++)
		if (choice->kinds[i])
			choice->kinds[i] |= EVENT_BIT(EVENT_OTHER);
	return primary;
}

int dat_choose(struct dat_choice *choice, struct dat_index *index, struct problem *problem)
{
	unsigned int primary;

	*choice = (struct dat_choice){ 0 };
	if (!index->extent_count)
		return 0;
	for (unsigned int i = 0; i < index->extent_count; i++)
		choice->with_data += !i || index->extents[i].buffer != index->extents[i - 1].buffer;
	primary = index->extents[0].buffer;
	if (choice->with_data > 1)
		primary = assign_kinds(choice, index);
	else
		choice->kinds[primary] = UINT64_MAX;
	choice->primary = primary;
	return index->tick_multiplier ? 0 : check_clock(clock_of(index, primary), problem);
}
