/* Decides what woke a task: another task, a GPU reply, a disk, or some other interrupt. */
#pragma once

#include "analyzer/trackers/tasks.h"
#include "analyzer/trackers/timeline.h"

/* The first and last times of a CPU's latest burst of disk completions, and the lull before it. */
struct disk_burst {
	uint64_t from_ns, until_ns, lull_ns;
};

/* Takes IRQ and DISK_DONE. */
void waker_note_disk(struct disk_burst *disk, const struct event *event);
/* What woke @task in @event; also sets @task->waker. @disk is NULL if no disk can have. */
enum waker waker_find(struct tasks *tasks, const struct event *event, struct task *task,
		      const struct disk_burst *disk);
