/* Writes one thread's stacks as facts. struct event_stacks describes their order. */
#pragma once

#include "collector/stacks/helper.h"

/* Starts zeroed. The caller frees the items. */
struct fact_list {
	struct event *items;
	size_t count;
};

void fact_list_add(struct fact_list *list, const struct event *fact);
/* Each of @stacks stands for @weight samples. */
void tree_write(struct fact_list *list, const struct event_stacks *about,
		const struct whole_stack *stacks, size_t count, uint32_t weight);
