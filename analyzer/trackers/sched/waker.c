#include "analyzer/trackers/sched/waker.h"

/* A wake-up that follows a disk's completion this closely may be its work. */
#define DISK_WAKE_NS NS_PER_MS

/* The queues of virtio's disks and shared folders are called req.N or requests. */
static bool is_disk(const char *handler)
{
	return strstr(handler, "-req") || strstr(handler, "nvme") || strstr(handler, "ahci") ||
	       strstr(handler, "ata_");
}

void waker_note_disk(struct disk_burst *disk, const struct event *event)
{
	if (event->kind != EVENT_DISK_DONE && !is_disk(event->interrupt.name))
		return;
	if (event->time_ns - disk->until_ns > DISK_WAKE_NS) {
		disk->lull_ns = event->time_ns - disk->until_ns;
		disk->from_ns = event->time_ns;
	}
	disk->until_ns = event->time_ns;
}

/*
 * A timer can fire just after a disk's completion. Most interruptible sleeps are on a timer, so
 * there the disk gets the credit only if its completions are rare enough to make that a coincidence
 * of under one in a hundred.
 */
static bool follows_disk(const struct disk_burst *disk, const struct task *task, uint64_t now_ns)
{
	if (disk && task->end_state == END_BLOCKED)
		return now_ns - disk->until_ns < DISK_WAKE_NS;
	return disk && now_ns - disk->from_ns < MIN(disk->lull_ns / 100, DISK_WAKE_NS);
}

enum waker waker_find(struct tasks *tasks, const struct event *event, struct task *task,
		      const struct disk_burst *disk)
{
	struct task *waker;

	if (event->kind == EVENT_WAKEUP)
		return WAKER_UNSEEN;
	task->waker = 0;
	if (event->irq >= IRQ_SOFT || !event->tid)
		return follows_disk(disk, task, event->time_ns) ? WAKER_DISK : WAKER_INTERRUPT;
	waker = tasks_find(tasks, event->tid);
	if (!waker)
		return WAKER_UNSEEN;
	if (unlikely(waker->reply)) {
		task->waker = waker->reply;
		return WAKER_REPLY;
	}
	task->waker = (uint32_t)event->tid;
	if (unlikely(task_is_worker(waker))) {
		if (waker->gpu_ns > waker->slept_ns)
			return WAKER_TASK;
		/* Many file systems finish their requests in a worker. */
		return waker->waker_kind == WAKER_DISK ? WAKER_DISK : WAKER_WORKER;
	}
	if (unlikely(task_is_worker(task)))
		return WAKER_TASK;
	/* Without the event's flags, the running task may be one that an interrupt merely hit. */
	if (event->irq == IRQ_UNKNOWN)
		return WAKER_MAYBE;
	waker->wakee = task->tid;
	if (waker->pid != task->pid || !task->pid) {
		uint64_t silence_ns = event->time_ns - waker->peer_ns;

		/* A silence is kept until it is as old as it was long. */
		if (event->time_ns - waker->spoke_ns > waker->silence_ns ||
		    silence_ns > waker->silence_ns || waker->silence_ns == waker->spoke_ns) {
			waker->silence_ns = silence_ns;
			waker->spoke_ns = event->time_ns;
		}
		waker->peer = task_process_id(task);
		waker->peer_ns = event->time_ns;
		if (unlikely(waker->serves))
			task->server_tid = waker->tid;
	}
	return WAKER_TASK;
}
