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

	/* Its last byte is the newline or, in a kernel thread's long name, one too many. */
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

/* With several devices, the one with a fence out is the likely one. */
static const struct bound_device *likely_device(const struct devices *devices, uint64_t *fence)
{
	for (unsigned int i = 0; i < devices->count; i++) {
		*fence = device_overdue_fence(&devices->bound[i]);
		if (*fence != UNKNOWN)
			return &devices->bound[i];
	}
	return devices->count == 1 ? devices->bound : NULL;
}

static bool is_suspect(const struct threads *threads, int32_t tid, int32_t device)
{
	for (unsigned int i = 0; i < threads->count; i++)
		if (threads->suspects[i].fact.tid == tid &&
		    (tid || threads->suspects[i].fact.device == device))
			return true;
	return false;
}

static void consider(struct threads *threads, const struct devices *devices, int32_t pid,
		     int32_t tid)
{
	struct suspect suspect = { .pid = pid, .fact.tid = tid, .fence = UNKNOWN };
	const struct bound_device *device;
	bool in_driver;

	if (is_suspect(threads, tid, -1))
		return;
	read_function(pid, tid, &suspect.fact);
	in_driver = starts_with(suspect.fact.function, "virtio_gpu_");
	if (threads->count == SUSPECTS_MAX ||
	    (!in_driver && !starts_with(suspect.fact.function, "dma_fence_")))
		return;
	device = likely_device(devices, &suspect.fence);
	/* Other drivers have fences too, and a gap in the counters alone can be left by reordering.
	 */
	if (in_driver)
		suspect.fence = UNKNOWN;
	else if (suspect.fence == UNKNOWN)
		return;
	suspect.fact.device = device ? device->number : -1;
	suspect.fact.since_ns = clock_now_ns();
	suspect.sleeps = count_sleeps(pid, tid);
	read_name(pid, tid, suspect.fact.name);
	threads->suspects[threads->count++] = suspect;
}

/* A program that waits in poll() for its fence is nowhere near the driver. */
static void consider_fence(struct threads *threads, const struct bound_device *device)
{
	struct suspect suspect = { .fact = { .since_ns = clock_now_ns(), .device = device->number },
				   .fence = device_overdue_fence(device) };

	if (threads->count < SUSPECTS_MAX && suspect.fence != UNKNOWN &&
	    device_has_one_timeline(device) && !is_suspect(threads, 0, device->number))
		threads->suspects[threads->count++] = suspect;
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

static bool has_moved(const struct suspect *suspect, const struct devices *devices)
{
	uint64_t fence = UNKNOWN;
	struct event_stuck now;

	for (unsigned int i = 0; suspect->fence != UNKNOWN && i < devices->count; i++)
		if (devices->bound[i].number == suspect->fact.device)
			fence = device_overdue_fence(&devices->bound[i]);
	if (fence != suspect->fence || !suspect->fact.tid)
		return fence != suspect->fence;
	read_function(suspect->pid, suspect->fact.tid, &now);
	return strcmp(now.function, suspect->fact.function) != 0 ||
	       count_sleeps(suspect->pid, suspect->fact.tid) != suspect->sleeps;
}

/* A device's last one is the one named: a program says more than a worker, and that than a fence.
 */
enum {
	TELL_FENCES,
	TELL_WORKERS,
	TELL_PROGRAMS
};

static void tell(const struct threads *threads, int kind, struct facts *facts, uint64_t time_ns)
{
	for (const struct suspect *at = threads->suspects; at < threads->suspects + threads->count;
	     at++) {
		int task_kind = name_is_worker(at->fact.name) ? TELL_WORKERS : TELL_PROGRAMS;

		if ((at->fact.tid ? task_kind : TELL_FENCES) == kind)
			facts_add(facts, &(struct event){ .time_ns = time_ns,
							  .kind = EVENT_STUCK,
							  .stuck = at->fact });
	}
}

void threads_check(struct threads *threads, const struct devices *devices, struct facts *facts,
		   uint64_t time_ns)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < threads->count; i++)
		if (!has_moved(&threads->suspects[i], devices))
			threads->suspects[kept++] = threads->suspects[i];
	threads->count = kept;
	for (int kind = TELL_FENCES; kind <= TELL_PROGRAMS; kind++)
		tell(threads, kind, facts, time_ns);
}
