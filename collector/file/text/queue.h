/*
 * Text reports a loss where it ends, but the analyzer needs it where it starts. So the latest
 * events are delayed in this queue, where a loss can still be inserted before them.
 */
#pragma once

#include <stddef.h>

#include "shared/event.h"

#define TEXT_LOOK_AHEAD 32768

/* Starts zeroed. A linked list inside @slots, which the owner frees; index 0 means none. */
struct text_queue {
	struct text_slot {
		struct event event;
		uint32_t next;
	} * slots;
	uint32_t last_of_cpu[CPUS_MAX];
	uint32_t first, last, spare, touched, count;
};

void text_queue_push(struct text_queue *queue, const struct event *event);
/* Puts @loss after its CPU's last event, with that time, or first if that event has left. */
void text_queue_insert_loss(struct text_queue *queue, const struct event *loss);
/* The queue must not be empty. */
void text_queue_pop(struct text_queue *queue, struct event *event);
