#include "collector/file/text_queue.h"

static uint32_t insert_after(struct text_queue *queue, uint32_t before, const struct event *event)
{
	uint32_t slot = queue->spare;

	if (slot)
		queue->spare = queue->next[slot];
	else
		slot = ++queue->touched;
	queue->events[slot] = *event;
	queue->next[slot] = queue->next[before];
	queue->next[before] = slot;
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
	uint32_t before = queue->last_of_cpu[loss->cpu], beside = before ? before : queue->next[0];
	uint32_t slot = insert_after(queue, before, loss);

	if (beside)
		queue->events[slot].time_ns = queue->events[beside].time_ns;
}

void text_queue_pop(struct text_queue *queue, struct event *event)
{
	uint32_t slot = queue->next[0];

	*event = queue->events[slot];
	queue->next[0] = queue->next[slot];
	if (queue->last == slot)
		queue->last = 0;
	if (queue->last_of_cpu[event->cpu] == slot)
		queue->last_of_cpu[event->cpu] = 0;
	queue->next[slot] = queue->spare;
	queue->spare = slot;
	queue->count--;
}
