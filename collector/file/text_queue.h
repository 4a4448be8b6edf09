/*
 * Text tells of a loss where it ends, and the analyzer must hear of it where it starts. So events
 * wait here for a while, and a loss can be put in among them.
 */
#pragma once

#include <stddef.h>

#include "shared/event.h"

#define TEXT_LOOK_AHEAD 32768
/* Beyond that: slot 0; a line's two losses, thread and event; and at the end, a loss for each CPU.
 */
#define TEXT_QUEUE_SLOTS (TEXT_LOOK_AHEAD + 1 + 4 + CPUS_MAX)

/* Starts zeroed. A list through an array, in which 0 is no slot and next[0] is the first. */
struct text_queue {
	struct event events[TEXT_QUEUE_SLOTS];
	uint32_t next[TEXT_QUEUE_SLOTS];
	uint32_t last_of_cpu[CPUS_MAX];
	uint32_t last, spare, touched, count;
};

void text_queue_push(struct text_queue *queue, const struct event *event);
/* After its CPU's last event, and at that one's time; at the front if that has left already. */
void text_queue_insert_loss(struct text_queue *queue, const struct event *loss);
/* The queue must not be empty. */
void text_queue_pop(struct text_queue *queue, struct event *event);
