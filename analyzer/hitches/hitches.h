/*
 * Finds hitches and slow frames, and explains them. Frames come from the replies, and their gaps
 * are judged in judge.c when they end, or in freeze.c while they last.
 */
#pragma once

#include "analyzer/hitches/finder.h"

/* The caller then sets slow(), its context and the ledger's listener. */
void hitches_init(struct hitches *hitches, struct trackers *trackers,
		  const struct hitches_config *config);
void hitches_exit(struct hitches *hitches);

/* Takes every reply, and completes step->frame. @worker_tid is the task that handled it. */
void hitches_replied(struct hitches *hitches, struct gpu_step *step, int32_t worker_tid);
/* Takes HELD, THROTTLED and STEAL. */
void hitches_note(struct hitches *hitches, const struct event *event);
/* @hung has a bit for each index in gpu.devices whose host has stopped answering. */
void hitches_tick(struct hitches *hitches, uint32_t hung);
void hitches_finish(struct hitches *hitches, uint32_t hung);
