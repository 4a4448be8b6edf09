#include "analyzer/trackers/ranking.h"

#include <stdlib.h>

#include "shared/memory.h"

static void insert(struct ranking_list *list, size_t limit, const struct command *command)
{
	size_t at = list->count;

	while (at && list->commands[at - 1].latency_ns < command->latency_ns)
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

	if (list->slot != slot) {
		list->slot = slot;
		list->count = 0;
	}
	insert(list, ranking->limit, command);
	insert(&ranking->total, ranking->limit, command);
}

static void insert_all(struct ranking_list *into, size_t limit, const struct ranking_list *from)
{
	for (size_t i = 0; i < from->count; i++)
		insert(into, limit, &from->commands[i]);
}

struct ranking_list ranking_collect(const struct ranking *ranking, uint64_t first_slot)
{
	struct ranking_list list = { 0 };

	if (first_slot == ROLLING_ALL)
		insert_all(&list, ranking->limit, &ranking->total);
	else
		for (size_t i = 0; i < ROLLING_SLOTS; i++)
			if (ranking->slots[i].slot >= first_slot)
				insert_all(&list, ranking->limit, &ranking->slots[i]);
	return list;
}

void ranking_clear(struct ranking *ranking)
{
	free(ranking->total.commands);
	for (size_t i = 0; i < ROLLING_SLOTS; i++)
		free(ranking->slots[i].commands);
}
