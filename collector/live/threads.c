#include "collector/live/threads.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "collector/live/sysfile.h"
#include "shared/clock.h"

/* PROC_PID_INIT_INO, which the kernel keeps fixed. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

bool threads_are_visible(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) || status.st_ino == FIRST_PID_NAMESPACE;
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static void read_name(int32_t pid, int32_t tid, char *name)
{
	char text[TASK_NAME_SIZE + 1];
	ssize_t length = sysfile_read(text, sizeof(text), "/proc/%d/task/%d/comm", pid, tid);

	/* Drop the last byte: the newline, or the 16th of a kernel thread's long name. */
	memset(name, 0, TASK_NAME_SIZE);
	memcpy(name, text, (size_t)MAX(length - 1, 0));
}

static uint64_t count_sleeps(int32_t pid, int32_t tid)
{
	char text[4096];

	if (sysfile_read(text, sizeof(text), "/proc/%d/task/%d/status", pid, tid) < 0)
		return UNKNOWN;
	return sysfile_number(text, "voluntary_ctxt_switches:");
}

static void read_function(int32_t pid, int32_t tid, struct event_stuck *fact)
{
	sysfile_read(fact->function, sizeof(fact->function), "/proc/%d/task/%d/wchan", pid, tid);
}

/* With several devices, guess the one that has a fence pending. */
static const struct bound_device *likely_device(const struct devices *devices, uint64_t *fence)
{
	for (unsigned int i = 0; i < devices->count; i++) {
		*fence = device_overdue_fence(&devices->bound[i]);
		if (*fence != UNKNOWN)
			return &devices->bound[i];
	}
	return devices->count == 1 ? devices->bound : NULL;
}

static bool is_listed(const struct threads *threads, int32_t tid, int32_t device)
{
	for (unsigned int i = 0; i < threads->count; i++)
		if (threads->waiters[i].fact.tid == tid &&
		    (tid || threads->waiters[i].fact.device == device))
			return true;
	return false;
}

static void consider(struct threads *threads, const struct devices *devices, int32_t pid,
		     int32_t tid)
{
	struct waiter waiter = { .pid = pid, .fact.tid = tid, .fence = UNKNOWN };
	const struct bound_device *device;
	bool in_driver;

	if (is_listed(threads, tid, -1))
		return;
	read_function(pid, tid, &waiter.fact);
	in_driver = starts_with(waiter.fact.function, "virtio_gpu_");
	if (threads->count == WAITERS_MAX ||
	    (!in_driver && !starts_with(waiter.fact.function, "dma_fence_")))
		return;
	device = likely_device(devices, &waiter.fence);
	/* Other drivers have fences too, so a fence wait counts only if ours is pending. */
	if (in_driver)
		waiter.fence = UNKNOWN;
	else if (waiter.fence == UNKNOWN)
		return;
	waiter.fact.device = device ? device->number : -1;
	waiter.fact.since_ns = clock_now_ns();
	waiter.sleeps = count_sleeps(pid, tid);
	read_name(pid, tid, waiter.fact.name);
	threads->waiters[threads->count++] = waiter;
}

/* A program that waits for its fence in poll() has no wchan in the driver. */
static void consider_fence(struct threads *threads, const struct bound_device *device)
{
	struct waiter waiter = { .fact = { .since_ns = clock_now_ns(), .device = device->number },
				 .fence = device_overdue_fence(device) };

	if (threads->count < WAITERS_MAX && waiter.fence != UNKNOWN &&
	    device_has_one_timeline(device) && !is_listed(threads, 0, device->number))
		threads->waiters[threads->count++] = waiter;
}

static int32_t next_id(DIR *directory)
{
	const struct dirent *entry;

	while (directory && (entry = readdir(directory)))
		if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
			return (int32_t)strtol(entry->d_name, NULL, 10);
	if (directory)
		closedir(directory);
	return 0;
}

void threads_scan(struct threads *threads, const struct devices *devices, struct facts *facts,
		  uint64_t time_ns)
{
	DIR *processes = opendir("/proc");
	int32_t pid, tid;

	for (unsigned int i = 0; i < devices->count; i++)
		consider_fence(threads, &devices->bound[i]);
	while ((pid = next_id(processes))) {
		char path[32];
		DIR *tasks;

		snprintf(path, sizeof(path), "/proc/%d/task", pid);
		tasks = opendir(path);
		while ((tid = next_id(tasks))) {
			struct event fact = { .time_ns = time_ns,
					      .kind = EVENT_THREAD,
					      .task = { .tid = tid, .pid = pid } };

			if (facts) {
				read_name(pid, tid, fact.task.name);
				facts_add(facts, &fact);
			}
			if (devices->count)
				consider(threads, devices, pid, tid);
		}
	}
}

static bool has_moved(const struct waiter *waiter, const struct devices *devices)
{
	uint64_t fence = UNKNOWN;
	struct event_stuck now;

	for (unsigned int i = 0; waiter->fence != UNKNOWN && i < devices->count; i++)
		if (devices->bound[i].number == waiter->fact.device)
			fence = device_overdue_fence(&devices->bound[i]);
	if (fence != waiter->fence || !waiter->fact.tid)
		return fence != waiter->fence;
	read_function(waiter->pid, waiter->fact.tid, &now);
	return strcmp(now.function, waiter->fact.function) != 0 ||
	       count_sleeps(waiter->pid, waiter->fact.tid) != waiter->sleeps;
}

static int rank(const struct event_stuck *fact)
{
	return !fact->tid ? 0 : name_is_worker(fact->name) ? 1 : 2;
}

void threads_check(struct threads *threads, const struct devices *devices, struct facts *facts,
		   uint64_t time_ns)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < threads->count; i++)
		if (!has_moved(&threads->waiters[i], devices))
			threads->waiters[kept++] = threads->waiters[i];
	threads->count = kept;
	/* A finding names a device's last fact, so the order is fences, workers, programs. */
	for (int turn = 0; turn <= 2; turn++)
		for (unsigned int i = 0; i < kept; i++)
			if (rank(&threads->waiters[i].fact) == turn)
				facts_add(facts,
					  &(struct event){ .time_ns = time_ns,
							   .kind = EVENT_STUCK,
							   .stuck = threads->waiters[i].fact });
}
