/*
 * Text tells of a loss where it ends, and the analyzer must hear of it where it starts. So events
 * wait here for a while, and a loss can be put in among them.
 */
#pragma once

#include <stddef.h>

#include "shared/event.h"

#define TEXT_LOOK_AHEAD 32768

/* Starts zeroed. A list through an array, in which 0 is no slot. The owner frees slots. */
struct text_queue {
	struct text_slot {
		struct event event;
		uint32_t next;
	} * slots;
	uint32_t last_of_cpu[CPUS_MAX];
	uint32_t first, last, spare, touched, count;
};

void text_queue_push(struct text_queue *queue, const struct event *event);
/* After its CPU's last event, and at that one's time; at the front if that has left already. */
void text_queue_insert_loss(struct text_queue *queue, const struct event *loss);
/* The queue must not be empty. */
void text_queue_pop(struct text_queue *queue, struct event *event);
