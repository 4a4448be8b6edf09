#include "collector/live/system/devices.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "collector/live/sysfile.h"
#include "collector/live/tracefs/mounts.h"
#include "shared/clock.h"

#define DRIVER_PATH "/sys/bus/virtio/drivers/virtio_gpu"
/* A line of "clients" is "%20s %5d %3d   %c ...": name, pid, minor, whether it is master. */
#define CLIENT_NAME_WIDTH 20
/* Room for 1800 of the longest lines that any kernel prints. */
#define CLIENTS_TEXT_SIZE (256 * KIB)
#define NODE_PATH "/dev/dri/"

#define FEATURE_CONTEXT_INIT (UINT64_C(1) << 4)
#define VIRGL_CAPSETS (UINT64_C(1) << GPU_CAPSET_VIRGL | UINT64_C(1) << GPU_CAPSET_VIRGL2)

/* From the kernel's virtgpu_drm.h, which only libdrm installs. */
struct getparam {
	uint64_t param, value_address;
};
#define IOCTL_GETPARAM _IOWR('d', 0x43, struct getparam)
#define PARAM_CAPSETS 7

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
				.render = -1,
				.inode = entry->d_ino,
			};
	if (directory)
		closedir(directory);
	return count;
}

/* The DRM device is a child of the transport, or on old kernels of the virtio device itself. */
static int32_t find_node(int32_t number, const char *prefix)
{
	char pattern[128];
	int32_t node;
	glob_t found;

	snprintf(pattern, sizeof(pattern), DRIVER_PATH "/virtio%d/{..,.}/drm/%s[0-9]*", number,
		 prefix);
	if (glob(pattern, GLOB_BRACE, NULL, &found))
		return -1;
	node = (int32_t)strtol(strrchr(found.gl_pathv[0], '/') + 1 + strlen(prefix), NULL, 10);
	globfree(&found);
	return node;
}

static uint64_t read_feature_bits(int32_t number)
{
	char text[65];
	uint64_t bits = 0;

	sysfile_read(text, sizeof(text), DRIVER_PATH "/virtio%d/features", number);
	for (size_t i = 0; text[i]; i++)
		bits |= (uint64_t)(text[i] == '1') << i;
	return bits;
}

/* Opening the render node sends nothing to the host. */
static uint64_t read_capsets(const struct bound_device *device)
{
	uint32_t capsets = 0;
	char path[32];
	int fd;

	snprintf(path, sizeof(path), NODE_PATH "renderD%d", device->render);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	ioctl(fd, IOCTL_GETPARAM, &(struct getparam){ PARAM_CAPSETS, (uintptr_t)&capsets });
	close(fd);
	return capsets;
}

/* These open the card for the compositor, and before Linux 6.7 they stay listed as its owner. */
static bool is_broker(const char *name)
{
	return !strcmp(name, "systemd-logind") || !strcmp(name, "seatd") ||
	       !strcmp(name, "elogind-daemon");
}

static struct event_master find_master(const struct bound_device *device, char *text)
{
	struct event_master master = { .device = device->number };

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

struct bound_device *devices_find(struct devices *devices, int32_t number)
{
	for (unsigned int i = 0; i < devices->count; i++)
		if (devices->bound[i].number == number)
			return &devices->bound[i];
	return NULL;
}

bool devices_own_node(const struct devices *devices, const char *path)
{
	if (strncmp(path, NODE_PATH, strlen(NODE_PATH)) != 0)
		return false;
	for (unsigned int i = 0; i < devices->count; i++) {
		char card[32], render[32];

		snprintf(card, sizeof(card), NODE_PATH "card%d", devices->bound[i].card);
		snprintf(render, sizeof(render), NODE_PATH "renderD%d", devices->bound[i].render);
		if (!strcmp(path, card) || !strcmp(path, render))
			return true;
	}
	return false;
}

bool devices_have_master(const struct devices *devices, int32_t pid)
{
	for (unsigned int i = 0; i < devices->count; i++)
		if (devices->bound[i].master_pid == pid)
			return true;
	return false;
}

static void add_change(struct facts *facts, uint64_t since_ns, int32_t number,
		       enum device_change change)
{
	facts_add(facts, &(struct event){ .time_ns = since_ns,
					  .kind = EVENT_DEVICE,
					  .device = { clock_now_ns(), number, change } });
}

static void poll_master(struct bound_device *device, char *clients, struct facts *facts,
			uint64_t since_ns)
{
	struct event fact = { .time_ns = since_ns,
			      .kind = EVENT_MASTER,
			      .master = find_master(device, clients) };

	/* Facts are backdated, so wait one poll to end a master: its last flips are its own. */
	if (fact.master.pid != device->master_pid && (fact.master.pid || device->masterless)) {
		device->master_pid = fact.master.pid;
		facts_add(facts, &fact);
	}
	device->masterless = !fact.master.pid;
}

static void poll_device(struct bound_device *device, bool is_new, struct facts *facts,
			uint64_t since_ns, bool masters)
{
	struct event_features *features = &device->features;
	char clients[CLIENTS_TEXT_SIZE];

	if (is_new)
		*features = (struct event_features){ read_feature_bits(device->number), 0,
						     device->number };
	if (device->card < 0) {
		device->card = find_node(device->number, "card");
		device->render = find_node(device->number, "renderD");
	}
	/* This read cannot block: it takes only the lock on the list of clients. */
	sysfile_read(clients, sizeof(clients), DEBUGFS_PATH "/dri/%d/clients", device->card);
	/* The last close of a device restores the console's mode, so never be its only client. */
	if (!device->asked_capsets && strchr(clients, '\n') != strrchr(clients, '\n') &&
	    features->bits & (GPU_FEATURE_VIRGL | FEATURE_CONTEXT_INIT)) {
		device->asked_capsets = true;
		features->capsets = read_capsets(device);
		is_new |= features->capsets != 0;
	}
	if (is_new)
		facts_add(facts, &(struct event){ .time_ns = since_ns,
						  .kind = EVENT_FEATURES,
						  .features = *features });
	if (masters)
		poll_master(device, clients, facts, since_ns);
}

void devices_poll(struct devices *devices, struct facts *facts, uint64_t since_ns, bool masters)
{
	struct devices before = *devices;

	devices->polled = true;
	devices->count = list_bound(devices->bound);
	for (unsigned int i = 0; i < before.count; i++)
		if (!devices_find(devices, before.bound[i].number))
			add_change(facts, since_ns, before.bound[i].number, DEVICE_GONE);
	for (struct bound_device *device = devices->bound; device < devices->bound + devices->count;
	     device++) {
		const struct bound_device *old = devices_find(&before, device->number);
		bool is_new = !old || old->inode != device->inode;

		if (is_new)
			add_change(facts, since_ns, device->number,
				   before.polled ? DEVICE_RESET : DEVICE_FOUND);
		else
			*device = *old;
		poll_device(device, is_new, facts, since_ns, masters);
	}
}

/* The last fence that was signalled, if a later one is still pending; or else UNKNOWN. */
static uint64_t fence_before_pending(const struct bound_device *device)
{
	char text[96], *rest;
	uint64_t answered;

	if (sysfile_read(text, sizeof(text), DEBUGFS_PATH "/dri/%d/virtio-gpu-irq-fence",
			 device->card) <= (ssize_t)strlen("fence "))
		return UNKNOWN;
	answered = strtoull(text + strlen("fence "), &rest, 10);
	return strtoull(rest, NULL, 10) > answered ? answered : UNKNOWN;
}

void devices_watch_fences(struct devices *devices, bool anew)
{
	for (struct bound_device *device = devices->bound; device < devices->bound + devices->count;
	     device++) {
		uint64_t fence =
			anew || device->overdue_ns ? fence_before_pending(device) : UNKNOWN;

		if (device->overdue_ns && fence == device->signalled_fence)
			continue;
		device->overdue_ns = anew && fence != UNKNOWN ? clock_now_ns() : 0;
		device->signalled_fence = fence;
	}
}

/* Hosts offer context init for plain virgl too, but only the other capsets use its rings. */
bool device_has_one_timeline(const struct bound_device *device)
{
	const struct event_features *features = &device->features;

	return !(features->bits & FEATURE_CONTEXT_INIT) ||
	       (features->capsets && !(features->capsets & ~VIRGL_CAPSETS));
}
