/*
 * Finds hitches, slow frames and input lag, in three steps. frames/ finds the frames, and the way
 * that a press takes. time/ sorts the time of a gap between them. verdict/ judges it.
 * books/ keeps the results.
 */
#pragma once

#include "analyzer/hitches/finder.h"

void hitches_init(struct hitches *hitches, struct trackers *trackers, const struct stacks *stacks,
		  const struct hitches_config *config, const struct hitches_listener *listener);
void hitches_exit(struct hitches *hitches);

/* Takes every reply, and completes update->frame. @worker_tid is the task that handled it. */
void hitches_replied(struct hitches *hitches, struct gpu_update *update, int32_t worker_tid);
/* Takes each wake-up of a display server, and each of a task by its server. */
void hitches_woken(struct hitches *hitches, const struct event *event, const struct task *woken);
/* Takes the facts on sleeps and withheld time, MASTER, INPUT and INPUT_PROBE. */
void hitches_note(struct hitches *hitches, const struct event *event);
/* Takes every event while hitches->presses is not empty. */
void hitches_follow_presses(struct hitches *hitches, const struct event *event);
/* @hung has a bit for each index in gpu.devices whose host has stopped answering. */
void hitches_tick(struct hitches *hitches, uint32_t hung);
void hitches_finish(struct hitches *hitches, uint32_t hung);

/* For --to: @ahead has had the same events, and reads on to settle what is open. */
void hitches_leave_to(struct hitches *hitches, struct hitches *ahead);
/* Has it yet to settle something that began before @time_ns? */
bool hitches_is_unsettled(const struct hitches *hitches, uint64_t time_ns);
