#include "collector/live/system/waiters.h"

#include <stdio.h>

#include "collector/live/proc.h"
#include "shared/clock.h"

/* Shorter waits are part of any frame, and are not worth a read of /proc. */
#define WAIT_MIN_NS (50 * NS_PER_MS)
/* Threads outside the clients. A slow disk blocks hundreds, so only the newest count. */
#define STRANGERS_MAX 32
#define DRIVER_PREFIX "virtio_gpu_"
#define FENCE_PREFIX "dma_fence_"

static struct waiter *find(struct waiters *waiters, int32_t tid)
{
	if (!waiters->listed[(uint32_t)tid % WAITERS_BUCKETS])
		return NULL;
	for (unsigned int i = waiters->count; i--;)
		if (waiters->list[i].fact.tid == tid)
			return &waiters->list[i];
	return NULL;
}

static struct waiter *append(struct waiters *waiters, int32_t tid, uint64_t since_ns,
			     uint64_t sleeps)
{
	if (waiters->count == WAITERS_MAX) {
		waiters->missed++;
		waiters->wants_scan = true;
		return NULL;
	}
	waiters->listed[(uint32_t)tid % WAITERS_BUCKETS]++;
	waiters->list[waiters->count] =
		(struct waiter){ .fact = { .since_ns = since_ns, .tid = tid }, .sleeps = sleeps };
	return &waiters->list[waiters->count++];
}

static void forget(struct waiters *waiters, struct waiter *waiter)
{
	waiters->listed[(uint32_t)waiter->fact.tid % WAITERS_BUCKETS]--;
	memmove(waiter, waiter + 1,
		(size_t)(waiters->list + --waiters->count - waiter) * sizeof(*waiter));
}

/* A scan is ahead of the trace, so an event from before it says nothing against what it found. */
void waiters_note_run(struct waiters *waiters, int32_t tid, uint64_t time_ns)
{
	struct waiter *waiter = find(waiters, tid);

	if (waiter && time_ns >= MAX(waiter->stuck_ns, waiter->fact.since_ns))
		forget(waiters, waiter);
}

void waiters_note_sleep(struct waiters *waiters, int32_t tid, uint64_t time_ns)
{
	struct waiter *waiter = find(waiters, tid);

	if (waiter && time_ns < waiter->stuck_ns)
		return;
	if (waiter)
		forget(waiters, waiter);
	append(waiters, tid, time_ns, UNKNOWN);
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* With several devices, guess the one that has a fence pending. */
static const struct bound_device *likely_device(const struct devices *devices)
{
	for (unsigned int i = 0; i < devices->count; i++)
		if (devices->bound[i].overdue_ns)
			return &devices->bound[i];
	return devices->count == 1 ? devices->bound : NULL;
}

/* Other drivers have fences too, so a wait for one counts only while ours is pending. */
static bool waits_for_device(const char *function, const struct bound_device *device)
{
	return starts_with(function, DRIVER_PREFIX) ||
	       (starts_with(function, FENCE_PREFIX) && device && device->overdue_ns);
}

static void check_if_stuck(struct waiters *waiters, const struct devices *devices, int32_t tid)
{
	const struct bound_device *device = likely_device(devices);
	struct waiter *waiter = find(waiters, tid);
	struct event_held seen;

	proc_wchan(tid, seen.function, sizeof(seen.function));
	waiters->has_wchan |= seen.function[0];
	if (!waits_for_device(seen.function, device) || (waiter && waiter->stuck_ns))
		return;
	waiter = waiter ?: append(waiters, tid, clock_now_ns(), proc_status(tid).sleeps);
	if (!waiter)
		return;
	waiter->stuck_ns = clock_now_ns();
	waiter->device = device ? device->number : -1;
}

void waiters_scan_all(struct waiters *waiters, struct devices *devices, struct facts *facts,
		      uint64_t time_ns)
{
	DIR *processes = opendir("/proc");
	int32_t pid, tid;

	devices_watch_fences(devices, true);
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
				check_if_stuck(waiters, devices, tid);
		}
	}
}

/* A frozen thread's state reads S or D, but like a stopped one it runs only when it is let. */
static enum end_state state_of(struct proc_status status, const struct client *client)
{
	return client && client->cgroup.freezer && status.pid ? END_STOPPED : status.state;
}

static bool is_held(enum end_state state)
{
	return state == END_BLOCKED || state == END_STOPPED;
}

void waiters_scan_clients(struct waiters *waiters, struct clients *clients, bool every)
{
	waiters->wants_scan &= !every;
	for (struct client *client = clients->list; client < clients->list + clients->count;
	     client++) {
		DIR *threads;
		int32_t tid;

		if (!client->unscanned || !(every || client->cgroup.freezer))
			continue;
		client->unscanned = false;
		threads = proc_open(client->pid, "task");
		while ((tid = proc_next_id(threads))) {
			struct proc_status status = proc_status(tid);

			if (is_held(state_of(status, client)) && !find(waiters, tid) &&
			    !append(waiters, tid, clock_now_ns(), status.sleeps))
				client->unscanned = true;
		}
	}
}

/* Brings @waiter up to date with /proc. */
static void refresh(const struct waiters *waiters, struct waiter *waiter, struct proc_status status,
		    const struct client *client, struct devices *devices)
{
	struct event_held *fact = &waiter->fact;
	enum end_state state = state_of(status, client);
	/* If it has run unseen, or may have, this wait can be dated only from now. */
	bool has_run = waiter->sleeps == UNKNOWN ? fact->since_ns < waiters->lost_until_ns :
						   waiter->sleeps != status.sleeps;

	if (has_run)
		fact->since_ns = clock_now_ns();
	if (!fact->pid)
		waiter->has_device = client && client->has_device &&
				     clients_has_device_open(devices, status.pid);
	if (!fact->pid || has_run || state != fact->state) {
		proc_name(fact->tid, fact->name);
		proc_wchan(fact->tid, fact->function, sizeof(fact->function));
	}
	if (state != status.state)
		snprintf(fact->function, sizeof(fact->function), "%s", client->cgroup.freezer);
	if ((waiter->sleeps != UNKNOWN && has_run) ||
	    !waits_for_device(fact->function, devices_find(devices, waiter->device)))
		waiter->stuck_ns = 0;
	waiter->sleeps = status.sleeps;
	fact->pid = status.pid;
	fact->state = (uint8_t)state;
	fact->master = devices_have_master(devices, status.pid);
}

/* The analysis keeps each device's last such fact, so the order is fences, workers, programs. */
static bool add_stuck(const struct waiters *waiters, const struct devices *devices,
		      struct facts *facts, uint64_t time_ns)
{
	struct event fact = { .time_ns = time_ns, .kind = EVENT_STUCK };

	/* A program that waits for its fence in poll() has no wchan in the driver. */
	for (unsigned int i = 0; i < devices->count; i++) {
		const struct bound_device *device = &devices->bound[i];

		if (!device->overdue_ns || !device_has_one_timeline(device))
			continue;
		fact.stuck = (struct event_stuck){ .since_ns = device->overdue_ns,
						   .device = device->number };
		facts_add(facts, &fact);
	}
	for (int workers = true; workers >= false; workers--)
		for (const struct waiter *waiter = waiters->list;
		     waiter < waiters->list + waiters->count; waiter++) {
			if (!waiter->stuck_ns || name_is_worker(waiter->fact.name) != workers)
				continue;
			fact.stuck = (struct event_stuck){ .since_ns = waiter->stuck_ns,
							   .tid = waiter->fact.tid,
							   .device = waiter->device };
			memcpy(fact.stuck.name, waiter->fact.name, TASK_NAME_SIZE);
			memcpy(fact.stuck.function, waiter->fact.function,
			       sizeof(waiter->fact.function));
			facts_add(facts, &fact);
		}
	return fact.stuck.since_ns;
}

void waiters_poll(struct waiters *waiters, struct clients *clients, struct devices *devices,
		  struct facts *facts, uint64_t time_ns)
{
	unsigned int strangers = 0;

	devices_watch_fences(devices, false);
	for (unsigned int i = waiters->count; i--;) {
		struct waiter *waiter = &waiters->list[i];
		struct event fact = { .time_ns = time_ns };
		const struct client *client;
		struct proc_status status;
		bool held;

		if (!waiter->stuck_ns && time_ns < waiter->fact.since_ns + WAIT_MIN_NS)
			continue;
		status = proc_status(waiter->fact.tid);
		client = clients_find(clients, status.pid);
		held = status.is_user && is_held(state_of(status, client)) &&
		       (client || ++strangers <= STRANGERS_MAX);
		if (held || waiter->stuck_ns)
			refresh(waiters, waiter, status, client, devices);
		fact.kind = waiter->has_device ? EVENT_HELD : EVENT_BLOCKED;
		fact.held = waiter->fact;
		if (held && fact.held.since_ns < time_ns)
			facts_add(facts, &fact);
		if (!held && (!waiter->stuck_ns || status.state == END_RUNNABLE))
			forget(waiters, waiter);
	}
	waiters->missed += excess(strangers, STRANGERS_MAX);
	waiters->any_stuck = add_stuck(waiters, devices, facts, time_ns);
}
