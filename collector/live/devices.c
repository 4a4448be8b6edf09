#include "collector/live/devices.h"

#include <dirent.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/live/mounts.h"
#include "collector/live/sysfile.h"
#include "shared/clock.h"

#define DRIVER_PATH "/sys/bus/virtio/drivers/virtio_gpu"
/* A line of "clients" is "%20s %5d %3d   %c ...": name, pid, minor, whether it is master. */
#define CLIENT_NAME_WIDTH 20

bool devices_have_driver(void)
{
	return !access(DRIVER_PATH, F_OK);
}

static unsigned int list_bound(struct bound_device *bound)
{
	DIR *directory = opendir(DRIVER_PATH);
	const struct dirent *entry;
	unsigned int count = 0;

	while (directory && count < DEVICES_MAX && (entry = readdir(directory)))
		if (!strncmp(entry->d_name, "virtio", strlen("virtio")))
			bound[count++] = (struct bound_device){
				.number =
					(int32_t)strtol(entry->d_name + strlen("virtio"), NULL, 10),
				.card = -1,
				.inode = entry->d_ino,
			};
	if (directory)
		closedir(directory);
	return count;
}

/* The DRM device is a child of the transport, as the virtio device is. */
static int32_t find_card(int32_t number)
{
	char pattern[96];
	int32_t card;
	glob_t found;

	snprintf(pattern, sizeof(pattern), DRIVER_PATH "/virtio%d/../drm/card[0-9]*", number);
	if (glob(pattern, 0, NULL, &found))
		return -1;
	card = (int32_t)strtol(strrchr(found.gl_pathv[0], '/') + strlen("/card"), NULL, 10);
	globfree(&found);
	return card;
}

/* These open the card for the compositor, and before Linux 6.7 they stay listed as its owner. */
static bool is_broker(const char *name)
{
	return !strcmp(name, "systemd-logind") || !strcmp(name, "seatd") ||
	       !strcmp(name, "elogind-daemon");
}

/* This read cannot block: it takes only the lock on the list of clients. */
static struct event_master read_master(const struct bound_device *device)
{
	struct event_master master = { .device = device->number };
	char text[4096];

	sysfile_read(text, sizeof(text), DEBUGFS_PATH "/dri/%d/clients", device->card);
	/* A name may hold newlines, so skip it by its width. */
	for (char *line = strchr(text, '\n'); line && strlen(++line) > CLIENT_NAME_WIDTH;
	     line = strchr(line + CLIENT_NAME_WIDTH, '\n')) {
		char *rest;
		long pid = strtol(line + CLIENT_NAME_WIDTH, &rest, 10);

		if (strtol(rest, &rest, 10) < 0 || rest[strspn(rest, " ")] != 'y')
			continue;
		line[CLIENT_NAME_WIDTH] = '\0';
		line += strspn(line, " ");
		if (!is_broker(line)) {
			master.pid = (int32_t)pid;
			memcpy(master.name, line, strnlen(line, TASK_NAME_SIZE - 1));
		}
		break;
	}
	return master;
}

static const struct bound_device *find(const struct bound_device *list, unsigned int count,
				       int32_t number)
{
	for (unsigned int i = 0; i < count; i++)
		if (list[i].number == number)
			return &list[i];
	return NULL;
}

static void add_change(struct facts *facts, uint64_t since_ns, int32_t number,
		       enum device_change change)
{
	facts_add(facts, &(struct event){ .time_ns = since_ns,
					  .kind = EVENT_DEVICE,
					  .device = { clock_now_ns(), number, change } });
}

void devices_poll(struct devices *devices, struct facts *facts, uint64_t since_ns, bool masters)
{
	struct devices before = *devices;

	devices->polled = true;
	devices->count = list_bound(devices->bound);
	for (unsigned int i = 0; i < before.count; i++)
		if (!find(devices->bound, devices->count, before.bound[i].number))
			add_change(facts, since_ns, before.bound[i].number, DEVICE_GONE);
	for (struct bound_device *device = devices->bound; device < devices->bound + devices->count;
	     device++) {
		const struct bound_device *old = find(before.bound, before.count, device->number);
		struct event fact = { .time_ns = since_ns, .kind = EVENT_MASTER };

		if (old && old->inode == device->inode)
			*device = *old;
		else
			add_change(facts, since_ns, device->number,
				   before.polled ? DEVICE_RESET : DEVICE_FOUND);
		if (device->card < 0)
			device->card = find_card(device->number);
		if (!masters || device->card < 0)
			continue;
		fact.master = read_master(device);
		/*
		 * Facts are backdated, so wait one poll to end a master: its last flips are its
		 * own.
		 */
		if (fact.master.pid != device->master_pid &&
		    (fact.master.pid || device->masterless))
			facts_add(facts, &fact);
		if (fact.master.pid || device->masterless)
			device->master_pid = fact.master.pid;
		device->masterless = !fact.master.pid;
	}
}

uint64_t device_overdue_fence(const struct bound_device *device)
{
	char text[96], *rest;
	uint64_t answered;

	if (sysfile_read(text, sizeof(text), DEBUGFS_PATH "/dri/%d/virtio-gpu-irq-fence",
			 device->card) <= (ssize_t)strlen("fence "))
		return UNKNOWN;
	answered = strtoull(text + strlen("fence "), &rest, 10);
	return strtoull(rest, NULL, 10) > answered ? answered : UNKNOWN;
}

bool device_has_one_timeline(const struct bound_device *device)
{
	char text[1024];
	const char *line;

	sysfile_read(text, sizeof(text), DEBUGFS_PATH "/dri/%d/virtio-gpu-features", device->card);
	line = strstr(text, "context init");
	return !line ||
	       line[strlen("context init") + strspn(line + strlen("context init"), " :")] == 'n';
}
