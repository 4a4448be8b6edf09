#include "collector/live/clients.h"

#include <unistd.h>

#include "collector/live/proc.h"
#include "collector/live/sysfile.h"

#define CGROUP_PATH "/sys/fs/cgroup"
/* A thread's id can be reused, and a process can close the device and open it again. */
#define RECHECK_NS (5 * NS_PER_S)

/* Reads only the links: a stat() of another process's files could block on their file system. */
static bool has_device_open(const struct devices *devices, int32_t pid)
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

static uint64_t hash_text(const char *text)
{
	uint64_t hash = 1;

	while (*text)
		hash = hash * 31 + (uint8_t)*text++;
	return hash;
}

/* Returns for how long the client was throttled since the last call. Needs cgroup v2. */
static uint64_t read_throttled_ns(struct client *client)
{
	const struct client before = *client;
	char text[2048] = "\n", stat[1024], *path;

	sysfile_read(text + 1, sizeof(text) - 1, "/proc/%d/cgroup", client->pid);
	path = strstr(text, "\n0::/");
	if (!path)
		return 0;
	path += strlen("\n0::");
	path[strcspn(path, "\n")] = '\0';
	client->cgroup_hash = hash_text(path);
	client->throttled_us = 0;
	client->has_quota = false;
	/* Only the cgroup that has the quota counts the time, and that may be any ancestor. */
	for (; path[0] && path[1]; *strrchr(path, '/') = '\0') {
		sysfile_read(stat, sizeof(stat), CGROUP_PATH "%s/cpu.stat", path);
		client->throttled_us += sysfile_number(stat, "throttled_usec ");
		client->has_quota |= sysfile_number(stat, "nr_periods ") > 0;
	}
	if (client->cgroup_hash != before.cgroup_hash)
		return 0;
	return excess(client->throttled_us, before.throttled_us) * NS_PER_US;
}

static struct client *find(struct clients *clients, int32_t pid)
{
	for (unsigned int i = 0; i < clients->count; i++)
		if (clients->list[i].pid == pid)
			return &clients->list[i];
	return NULL;
}

static void consider(struct clients *clients, const struct devices *devices, int32_t pid)
{
	struct client client = { .pid = pid, .ran = true };

	if (!pid || find(clients, pid) || !has_device_open(devices, pid) ||
	    clock_getcpuclockid(pid, &client.cpu_clock))
		return;
	read_throttled_ns(&client);
	if (clients->count < CLIENTS_MAX)
		clients->list[clients->count++] = client;
	else
		clients->missed++;
}

void clients_scan(struct clients *clients, const struct devices *devices)
{
	DIR *processes = devices->count ? opendir("/proc") : NULL;
	int32_t pid;

	while ((pid = proc_next_id(processes)))
		consider(clients, devices, pid);
}

void clients_note(struct clients *clients, const struct event *event)
{
	typeof(&clients->submitters[0]) slot =
		&clients->submitters[(uint32_t)event->tid % CLIENTS_SUBMITTERS];

	if (slot->tid == event->tid && event->time_ns < slot->checked_ns + RECHECK_NS)
		return;
	slot->tid = event->tid;
	slot->checked_ns = 0;
}

/* False if the process has exited. */
static bool poll_client(struct client *client, struct facts *facts, uint64_t time_ns,
			bool gpu_is_idle)
{
	struct event fact = { .time_ns = time_ns, .kind = EVENT_THROTTLED };
	uint64_t before_ns = client->cpu_ns;
	struct timespec used;

	if (clock_gettime(client->cpu_clock, &used))
		return false;
	client->cpu_ns = (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
	client->ran |= client->cpu_ns != before_ns;
	if (client->has_quota || (client->cpu_ns != before_ns && !gpu_is_idle))
		fact.throttled = (struct event_throttled){ read_throttled_ns(client), client->pid };
	if (fact.throttled.throttled_ns)
		facts_add(facts, &fact);
	return true;
}

void clients_poll(struct clients *clients, const struct devices *devices, struct facts *facts,
		  uint64_t time_ns, bool gpu_is_idle)
{
	for (unsigned int i = clients->count; i--;)
		if (!poll_client(&clients->list[i], facts, time_ns, gpu_is_idle))
			clients->list[i] = clients->list[--clients->count];
	for (size_t i = 0; i < CLIENTS_SUBMITTERS; i++) {
		if (!clients->submitters[i].tid || clients->submitters[i].checked_ns)
			continue;
		clients->submitters[i].checked_ns = time_ns;
		consider(clients, devices, proc_status(clients->submitters[i].tid).pid);
	}
}

bool clients_confirm(struct clients *clients, const struct devices *devices, int32_t pid)
{
	return find(clients, pid) && has_device_open(devices, pid);
}
