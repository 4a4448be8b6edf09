#include "collector/stacks/tree.h"

#include <stdlib.h>

#include "shared/memory.h"
#include "shared/util.h"

#define GROW_BY 256

void fact_list_add(struct fact_list *list, const struct event *fact)
{
	if (list->count % GROW_BY == 0)
		list->items = memory_resize(list->items, list->count + GROW_BY, sizeof(*fact));
	list->items[list->count++] = *fact;
}

static const struct stack_frame *from_outside(const struct whole_stack *stack, size_t depth)
{
	return &stack->frames[stack->depth - 1 - depth];
}

static size_t shared_depth(const struct whole_stack *a, const struct whole_stack *b)
{
	size_t depth = 0;

	while (depth < MIN(a->depth, b->depth) &&
	       !memcmp(from_outside(a, depth), from_outside(b, depth), sizeof(struct stack_frame)))
		depth++;
	return depth;
}

static int in_tree_order(const void *first, const void *second)
{
	const struct whole_stack *a = *(const struct whole_stack *const *)first;
	const struct whole_stack *b = *(const struct whole_stack *const *)second;
	size_t depth = shared_depth(a, b);

	if (depth == MIN(a->depth, b->depth))
		return (a->depth > b->depth) - (a->depth < b->depth);
	return memcmp(from_outside(a, depth), from_outside(b, depth), sizeof(struct stack_frame));
}

static void write_texts(struct fact_list *list, struct stack_frame frame, struct stack_frame *last)
{
	for (enum stack_text which = 0; which < STACK_TEXTS; which++) {
		const char *text = stack_frame_text(&frame, which).text;
		size_t at = 0, length = strlen(text);

		if (!strcmp(text, stack_frame_text(last, which).text))
			continue;
		do {
			struct event fact = { .kind = EVENT_STACK_TEXT,
					      .stack_text = { .which = (uint8_t)which,
							      .at = (uint8_t)at } };

			memcpy(fact.stack_text.text, text + at,
			       MIN(length - at, FACT_TEXT_SIZE - 1));
			fact_list_add(list, &fact);
			at += FACT_TEXT_SIZE - 1;
		} while (at < length);
	}
	*last = frame;
}

void tree_write(struct fact_list *list, const struct event_stacks *about,
		const struct whole_stack *stacks, size_t count, uint32_t weight)
{
	const struct whole_stack **order = memory_zeroed(count + 1, sizeof(struct whole_stack *));
	struct stack_frame last = { 0 };

	for (size_t i = 0; i < count; i++)
		order[i] = &stacks[i];
	qsort(order, count, sizeof(struct whole_stack *), in_tree_order);
	fact_list_add(list, &(struct event){ .kind = EVENT_STACKS, .stacks = *about });
	for (size_t i = 0; i < count; i++) {
		for (size_t depth = i ? shared_depth(order[i - 1], order[i]) : 0;
		     depth < order[i]->depth; depth++) {
			const struct stack_frame *frame = from_outside(order[i], depth);

			write_texts(list, *frame, &last);
			fact_list_add(list, &(struct event){ .kind = EVENT_STACK_FRAME,
							     .stack_frame = { frame->offset, 0,
									      (uint32_t)depth } });
		}
		/* In this order, the last frame written is always this stack's innermost. */
		if (order[i]->depth)
			list->items[list->count - 1].stack_frame.samples += weight;
	}
	free(order);
}
