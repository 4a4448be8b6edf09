#include "analyzer/trackers/gpu/ranking.h"

#include <stdlib.h>

#include "shared/memory.h"

static bool outranks(const struct ranking *ranking, const struct command *a,
		     const struct command *b)
{
	if (ranking->by_bytes && a->bytes != b->bytes)
		return a->bytes > b->bytes;
	return a->latency_ns > b->latency_ns;
}

static void insert(struct ranking_list *list, const struct ranking *ranking,
		   const struct command *command)
{
	size_t at = list->count, limit = ranking->limit;

	while (at && outranks(ranking, command, &list->commands[at - 1]))
		at--;
	if (at == limit)
		return;
	if (!list->commands)
		list->commands = memory_zeroed(limit, sizeof(*command));
	list->count = MIN(list->count + 1, limit);
	memmove(list->commands + at + 1, list->commands + at,
		(list->count - at - 1) * sizeof(*command));
	list->commands[at] = *command;
}

void ranking_offer(struct ranking *ranking, const struct command *command, uint64_t slot)
{
	struct ranking_list *list = &ranking->slots[slot % ROLLING_SLOTS];

	if (slot == ROLLING_UNCOUNTED)
		return;
	if (list->slot != slot) {
		list->slot = slot;
		list->count = 0;
	}
	insert(list, ranking, command);
	insert(&ranking->total, ranking, command);
}

struct ranking_list ranking_collect(const struct ranking *ranking, uint64_t first_slot)
{
	bool all = first_slot == ROLLING_ALL;
	const struct ranking_list *from = all ? &ranking->total : ranking->slots;
	struct ranking_list list = { 0 };

	for (size_t count = all ? 1 : ROLLING_SLOTS; count; count--, from++)
		for (size_t i = 0; from->slot >= first_slot && i < from->count; i++)
			insert(&list, ranking, &from->commands[i]);
	return list;
}

void ranking_clear(struct ranking *ranking)
{
	free(ranking->total.commands);
	for (size_t i = 0; i < ROLLING_SLOTS; i++)
		free(ranking->slots[i].commands);
}
