#include "analyzer/rolling.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "shared/memory.h"

static void add(const struct rolling_shape *shape, void *into, const void *from, bool histograms)
{
	size_t first_counter = shape->histograms * sizeof(struct histogram) / sizeof(uint64_t);

	for (size_t i = 0; histograms && i < shape->histograms; i++)
		histogram_merge((struct histogram *)into + i, (const struct histogram *)from + i);
	for (size_t i = first_counter; i < shape->size / sizeof(uint64_t); i++)
		((uint64_t *)into)[i] += ((const uint64_t *)from)[i];
}

void rolling_release(const struct rolling_shape *shape, void *figures)
{
	for (size_t i = 0; i < shape->histograms; i++)
		histogram_clear((struct histogram *)figures + i);
	memset(figures, 0, shape->size);
}

void *rolling_older(struct rolling *rolling, const struct rolling_shape *shape)
{
	if (!rolling->older)
		rolling->older = memory_zeroed(1, shape->size);
	return rolling->older;
}

void *rolling_open(struct rolling *rolling, const struct rolling_shape *shape, uint64_t number)
{
	struct rolling_slot *newest = rolling->newest, *slot = newest ? newest->next : NULL;

	if (newest && newest->number > number && newest->number != ROLLING_UNCOUNTED)
		return newest->figures;
	if (slot && slot->number == ROLLING_UNCOUNTED) {
		rolling_release(shape, slot->figures);
	} else if (slot && slot->number + ROLLING_SLOTS <= number) {
		add(shape, rolling_older(rolling, shape), slot->figures, true);
		rolling_release(shape, slot->figures);
	} else {
		struct rolling_slot *oldest = slot;

		slot = memory_zeroed(1, sizeof(*slot) + shape->size);
		slot->next = oldest ? oldest : slot;
		if (newest)
			newest->next = slot;
	}
	slot->number = number;
	rolling->newest = slot;
	return slot->figures;
}

static void gather(const struct rolling *rolling, const struct rolling_shape *shape,
		   uint64_t first_slot, void *figures, bool histograms)
{
	const struct rolling_slot *slot = rolling->newest;

	if (first_slot == ROLLING_ALL && rolling->older)
		add(shape, figures, rolling->older, histograms);
	if (!slot || slot->number < first_slot || slot->number == ROLLING_UNCOUNTED)
		return;
	do {
		slot = slot->next;
		if (slot->number >= first_slot)
			add(shape, figures, slot->figures, histograms);
	} while (slot != rolling->newest);
}

void rolling_count(const struct rolling *rolling, const struct rolling_shape *shape,
		   uint64_t first_slot, void *figures)
{
	gather(rolling, shape, first_slot, figures, false);
}

void rolling_collect(const struct rolling *rolling, const struct rolling_shape *shape,
		     uint64_t first_slot, void *figures)
{
	gather(rolling, shape, first_slot, figures, true);
}

void rolling_clear(struct rolling *rolling, const struct rolling_shape *shape)
{
	struct rolling_slot *slot = NULL, *next;

	if (rolling->newest) {
		slot = rolling->newest->next;
		rolling->newest->next = NULL;
	}
	for (; slot; slot = next) {
		next = slot->next;
		rolling_release(shape, slot->figures);
		free(slot);
	}
	if (rolling->older)
		rolling_release(shape, rolling->older);
	free(rolling->older);
	*rolling = (struct rolling){ 0 };
}
