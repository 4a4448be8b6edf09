#include "collector/live/held.h"

#include "collector/live/proc.h"
#include "shared/clock.h"

/* Shorter waits are part of any frame, and are not worth a read of /proc. */
#define HELD_MIN_NS (50 * NS_PER_MS)

static struct held_thread *find(struct held *held, int32_t tid)
{
	if (!held->listed[(uint32_t)tid % HELD_BUCKETS])
		return NULL;
	for (unsigned int i = held->count; i--;)
		if (held->list[i].fact.tid == tid)
			return &held->list[i];
	return NULL;
}

static struct held_thread *append(struct held *held, int32_t tid, uint64_t since_ns)
{
	if (held->count == HELD_MAX) {
		held->missed++;
		held->wants_scan = true;
		return NULL;
	}
	held->listed[(uint32_t)tid % HELD_BUCKETS]++;
	held->list[held->count] =
		(struct held_thread){ { .since_ns = since_ns, .tid = tid }, UNKNOWN };
	return &held->list[held->count++];
}

void held_remove(struct held *held, int32_t tid)
{
	struct held_thread *thread = find(held, tid);

	if (!thread)
		return;
	held->listed[(uint32_t)tid % HELD_BUCKETS]--;
	*thread = held->list[--held->count];
}

void held_add(struct held *held, int32_t tid, uint64_t since_ns)
{
	held_remove(held, tid);
	append(held, tid, since_ns);
}

static bool is_held(struct proc_status status)
{
	return status.state == END_BLOCKED || status.state == END_STOPPED;
}

void held_scan(struct held *held, struct clients *clients)
{
	held->wants_scan = false;
	for (struct client *client = clients->list; client < clients->list + clients->count;
	     client++) {
		DIR *threads = client->ran ? proc_open(client->pid, "task") : NULL;
		int32_t tid;

		client->ran = false;
		while ((tid = proc_next_id(threads))) {
			struct proc_status status = proc_status(tid);
			struct held_thread *thread;

			if (!is_held(status) || find(held, tid))
				continue;
			thread = append(held, tid, clock_now_ns());
			if (thread)
				thread->sleeps = status.sleeps;
			client->ran |= !thread;
		}
	}
}

/* False if the thread has run, or is none of a client's. */
static bool confirm(const struct held *held, struct held_thread *thread, struct clients *clients,
		    const struct devices *devices)
{
	struct event_held *fact = &thread->fact;
	struct proc_status status = proc_status(fact->tid);

	if (!is_held(status) || (!fact->pid && !clients_confirm(clients, devices, status.pid)))
		return false;
	/* It has run unseen, or may have, so this wait can be dated only from now. */
	if (thread->sleeps == UNKNOWN ? fact->since_ns < held->lost_until_ns :
					thread->sleeps != status.sleeps)
		fact->since_ns = clock_now_ns();
	if (!fact->pid || thread->sleeps != status.sleeps) {
		proc_name(fact->tid, fact->name);
		proc_wchan(fact->tid, fact->function, sizeof(fact->function));
	}
	thread->sleeps = status.sleeps;
	fact->pid = status.pid;
	fact->state = (uint8_t)status.state;
	fact->master = devices_have_master(devices, status.pid);
	return true;
}

void held_poll(struct held *held, struct clients *clients, const struct devices *devices,
	       struct facts *facts, uint64_t time_ns)
{
	for (unsigned int i = held->count; i--;) {
		struct held_thread *thread = &held->list[i];

		if (time_ns < thread->fact.since_ns + HELD_MIN_NS)
			continue;
		if (!confirm(held, thread, clients, devices))
			held_remove(held, thread->fact.tid);
		else if (thread->fact.since_ns < time_ns)
			facts_add(facts, &(struct event){ .time_ns = time_ns,
							  .kind = EVENT_HELD,
							  .held = thread->fact });
	}
}
