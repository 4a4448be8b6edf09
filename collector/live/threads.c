#include "collector/live/threads.h"

#include "collector/live/proc.h"
#include "shared/clock.h"

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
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

static void consider(struct threads *threads, const struct devices *devices, int32_t tid)
{
	struct waiter waiter = { .fact.tid = tid, .fence = UNKNOWN };
	const struct bound_device *device;
	bool in_driver;

	if (is_listed(threads, tid, -1))
		return;
	proc_wchan(tid, waiter.fact.function, sizeof(waiter.fact.function));
	threads->has_wchan |= waiter.fact.function[0];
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
	waiter.sleeps = proc_status(tid).sleeps;
	proc_name(tid, waiter.fact.name);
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

void threads_scan(struct threads *threads, const struct devices *devices, struct facts *facts,
		  uint64_t time_ns)
{
	DIR *processes = opendir("/proc");
	int32_t pid, tid;

	for (unsigned int i = 0; i < devices->count; i++)
		consider_fence(threads, &devices->bound[i]);
	while ((pid = proc_next_id(processes))) {
		DIR *tasks = proc_open(pid, "task");

		while ((tid = proc_next_id(tasks))) {
			struct event fact = { .time_ns = time_ns,
					      .kind = EVENT_THREAD,
					      .task = { .tid = tid, .pid = pid } };

			if (facts) {
				proc_name(tid, fact.task.name);
				facts_add(facts, &fact);
			}
			if (devices->count)
				consider(threads, devices, tid);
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
	proc_wchan(waiter->fact.tid, now.function, sizeof(now.function));
	return strcmp(now.function, waiter->fact.function) != 0 ||
	       proc_status(waiter->fact.tid).sleeps != waiter->sleeps;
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
