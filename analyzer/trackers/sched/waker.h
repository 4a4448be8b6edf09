/* Decides what woke a task: another task, a GPU reply, a disk, or some other interrupt. */
#pragma once

#include "analyzer/trackers/sched/tasks.h"
#include "analyzer/trackers/timeline.h"

/* The first and last times of a CPU's latest burst of disk completions, and the lull before it. */
struct disk_burst {
	uint64_t from_ns, until_ns, lull_ns;
};

/* Adds an EVENT_DISK_DONE, or an EVENT_IRQ that comes from a disk, to the burst. */
void waker_note_disk(struct disk_burst *disk, const struct event *event);
/*
 * Returns what woke @task in @event, and sets @task->waker. @disk is the burst on the event's CPU,
 * or NULL if it has had no completion since that CPU last switched tasks.
 */
enum waker waker_find(struct tasks *tasks, const struct event *event, struct task *task,
		      const struct disk_burst *disk);
