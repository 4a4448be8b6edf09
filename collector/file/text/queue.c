#include "collector/file/text/queue.h"

#include "shared/memory.h"
#include "shared/util.h"

static uint32_t take_slot(struct text_queue *queue)
{
	uint32_t slot = queue->spare;

	if (slot) {
		queue->spare = queue->slots[slot].next;
		return slot;
	}
	slot = ++queue->touched;
	if (powerof2(slot))
		queue->slots = memory_resize(queue->slots, (size_t)2 * slot, sizeof(*queue->slots));
	return slot;
}

static uint32_t insert_after(struct text_queue *queue, uint32_t before, const struct event *event)
{
	uint32_t slot = take_slot(queue);
	uint32_t *link = before ? &queue->slots[before].next : &queue->first;

	queue->slots[slot] = (struct text_slot){ *event, *link };
	*link = slot;
	if (before == queue->last)
		queue->last = slot;
	queue->count++;
	return slot;
}

void text_queue_push(struct text_queue *queue, const struct event *event)
{
	uint32_t slot = insert_after(queue, queue->last, event);

	if (!event->derived)
		queue->last_of_cpu[event->cpu] = slot;
}

void text_queue_insert_loss(struct text_queue *queue, const struct event *loss)
{
	uint32_t before = queue->last_of_cpu[loss->cpu], beside = before ? before : queue->first;
	uint32_t slot = insert_after(queue, before, loss);

	if (beside)
		queue->slots[slot].event.time_ns = queue->slots[beside].event.time_ns;
}

void text_queue_pop(struct text_queue *queue, struct event *event)
{
	uint32_t slot = queue->first;

	*event = queue->slots[slot].event;
	queue->first = queue->slots[slot].next;
	if (queue->last == slot)
		queue->last = 0;
	if (queue->last_of_cpu[event->cpu] == slot)
		queue->last_of_cpu[event->cpu] = 0;
	queue->slots[slot].next = queue->spare;
	queue->spare = slot;
	queue->count--;
}
