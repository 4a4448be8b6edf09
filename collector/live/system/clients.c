#include "collector/live/system/clients.h"

#include <unistd.h>

#include "collector/live/proc.h"

/* A thread's id can be reused, and a process can close the device and open it again. */
#define RECHECK_NS (5 * NS_PER_S)
/* A running client costs a few reads a round, and on a desktop many processes wake a server. */
#define SOFTWARE_CLIENTS_MAX 32

/* Reads only the links: a stat() of another process's files could block on their file system. */
bool clients_has_device_open(const struct devices *devices, int32_t pid)
{
	DIR *files = proc_open(pid, "fd");
	const struct dirent *entry;
	bool found = false;

	while (files && !found && (entry = readdir(files))) {
		char path[32] = "";

		found = readlinkat(dirfd(files), entry->d_name, path, sizeof(path) - 1) > 0 &&
			devices_own_node(devices, path);
	}
	if (files)
		closedir(files);
	return found;
}

struct client *clients_find(struct clients *clients, int32_t pid)
{
	for (unsigned int i = 0; i < clients->count; i++)
		if (clients->list[i].pid == pid)
			return &clients->list[i];
	return NULL;
}

/* A new entry, or that of the software client which has been quiet for longest; or NULL. */
static struct client *make_room(struct clients *clients, bool has_device)
{
	struct client *quietest = NULL;
	unsigned int software = 0;

	for (struct client *client = clients->list; client < clients->list + clients->count;
	     client++) {
		software += !client->has_device;
		if (!client->has_device && (!quietest || client->seen_ns < quietest->seen_ns))
			quietest = client;
	}
	if (clients->count < CLIENTS_MAX && (has_device || software < SOFTWARE_CLIENTS_MAX))
		return &clients->list[clients->count++];
	clients->missed += !quietest;
	return quietest;
}

static void enlist(struct clients *clients, int32_t pid, bool has_device, uint64_t time_ns)
{
	struct client *client = clients_find(clients, pid);
	clockid_t cpu_clock;

	if (!client) {
		client = clock_getcpuclockid(pid, &cpu_clock) ? NULL :
								make_room(clients, has_device);
		if (!client)
			return;
		*client = (struct client){ .pid = pid,
					   .cpu_clock = cpu_clock,
					   .unscanned = true,
					   .cgroup = cgroup_read(pid) };
	}
	client->has_device |= has_device;
	client->seen_ns = time_ns;
}

static void index_servers(struct clients *clients)
{
	memset(clients->may_serve, 0, sizeof(clients->may_serve));
	for (unsigned int i = 0; i < clients->count; i++)
		clients->may_serve[(uint32_t)clients->list[i].pid % CLIENTS_BUCKETS] |=
			clients->list[i].has_device;
}

void clients_scan(struct clients *clients, const struct devices *devices)
{
	DIR *processes = devices->count ? opendir("/proc") : NULL;
	int32_t pid;

	while ((pid = proc_next_id(processes)))
		if (clients_has_device_open(devices, pid))
			enlist(clients, pid, true, 0);
	index_servers(clients);
}

void clients_note(struct clients *clients, const struct event *event, bool submits)
{
	struct candidate *slot = &clients->candidates[(uint32_t)event->tid % CLIENTS_CANDIDATES];
	bool submitted = slot->tid == event->tid && slot->submits;

	if (slot->tid != event->tid || (submits && !submitted) ||
	    event->time_ns >= slot->checked_ns + RECHECK_NS)
		*slot = (struct candidate){ event->tid, submits || submitted, 0 };
}

static void check_candidate(struct clients *clients, const struct devices *devices,
			    struct candidate *candidate, uint64_t time_ns)
{
	struct proc_status status = proc_status(candidate->tid);
	const struct client *known = clients_find(clients, status.pid);

	candidate->checked_ns = time_ns;
	if (status.is_user && status.pid != getpid() && !(known && known->has_device))
		enlist(clients, status.pid,
		       candidate->submits && clients_has_device_open(devices, status.pid), time_ns);
}

/* False if the process has exited. */
static bool poll_client(struct client *client, struct facts *facts, uint64_t time_ns,
			bool gpu_is_idle)
{
	const struct client before = *client;
	struct event fact = { .time_ns = time_ns, .kind = EVENT_THROTTLED };
	struct timespec used;

	if (clock_gettime(client->cpu_clock, &used))
		return false;
	client->cpu_ns = (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
	client->is_running = client->cpu_ns != before.cpu_ns;
	client->unscanned |= client->is_running;
	/* One that has just ceased to run may have been frozen. */
	if (before.cgroup.has_quota || before.cgroup.freezer ||
	    (client->is_running ? !gpu_is_idle : before.is_running))
		client->cgroup = cgroup_read(client->pid);
	client->unscanned |= client->cgroup.freezer && !before.cgroup.freezer;
	fact.throttled = (struct event_throttled){
		excess(client->cgroup.throttled_us, before.cgroup.throttled_us) * NS_PER_US,
		client->pid
	};
	if (fact.throttled.throttled_ns && client->cgroup.path_hash == before.cgroup.path_hash)
		facts_add(facts, &fact);
	return true;
}

void clients_poll(struct clients *clients, const struct devices *devices, struct facts *facts,
		  uint64_t time_ns, bool gpu_is_idle)
{
	for (unsigned int i = clients->count; i--;)
		if (!poll_client(&clients->list[i], facts, time_ns, gpu_is_idle))
			clients->list[i] = clients->list[--clients->count];
	for (size_t i = 0; i < CLIENTS_CANDIDATES; i++)
		if (clients->candidates[i].tid && !clients->candidates[i].checked_ns)
			check_candidate(clients, devices, &clients->candidates[i], time_ns);
	index_servers(clients);
}
