#include "collector/live/system/display.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "collector/live/sysfile.h"
#include "collector/live/tracefs/mounts.h"
#include "shared/memory.h"
#include "shared/thread.h"

#define JUST_ANSWERED_NS (50 * NS_PER_MS)
/* Without the probe, a modeset looks like any page flip. */
#define UNPROBED_EVERY_NS (2 * NS_PER_S)
#define SET_SCANOUT_RESOURCE_WORD 5

struct request {
	int32_t device, card;
};

/* The numbers that follow a mode's name. */
enum {
	MODE_REFRESH_HZ,
	MODE_CLOCK_KHZ,
	MODE_HTOTAL = 5,
	MODE_VTOTAL = 9,
	MODE_NUMBERS
};

/* @crtc is one CRTC's part of the file. Returns 0 if it is off. */
static uint32_t parse_refresh_mhz(const char *crtc)
{
	const char *enable = strstr(crtc, "\n\tenable="), *mode = strstr(crtc, "\n\tmode: ");
	char *at = mode ? strstr(mode, "\": ") : NULL;
	uint64_t number[MODE_NUMBERS], pixels;

	if (!at || !enable || enable[strlen("\n\tenable=")] != '1')
		return 0;
	at += strlen("\": ");
	for (size_t i = 0; i < MODE_NUMBERS; i++)
		number[i] = strtoull(at, &at, 10);
	pixels = number[MODE_HTOTAL] * number[MODE_VTOTAL];
	return pixels ? (uint32_t)((number[MODE_CLOCK_KHZ] * 1000000 + pixels / 2) / pixels) : 0;
}

static void *serve(void *context)
{
	int socket = *(int *)context;
	struct request request;
	char text[64 * KIB];

	while (recv(socket, &request, sizeof(request), 0) == sizeof(request)) {
		struct event_display mode = { .device = request.device };

		sysfile_read(text, sizeof(text), DEBUGFS_PATH "/dri/%d/state", request.card);
		/* The driver makes one CRTC for each scanout, in order. */
		for (const char *at = text; (at = strstr(at, "\ncrtc[")); at++, mode.scanout++) {
			mode.refresh_mhz = parse_refresh_mhz(at);
			if (mode.refresh_mhz && mode.scanout < GPU_SCANOUTS)
				send(socket, &mode, sizeof(mode), MSG_NOSIGNAL);
		}
	}
	close(socket);
	free(context);
	return NULL;
}

void display_start(struct display *display)
{
	int ends[2], *socket;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;
	*display = (struct display){ .socket = ends[0], .running = true };
	/* The thread may outlive @display, so it owns its end of the pair. */
	socket = memory_zeroed(1, sizeof(*socket));
	*socket = ends[1];
	pthread_detach(thread_start("vgpumon-modes", serve, socket));
}

void display_stop(struct display *display)
{
	if (display->running)
		close(display->socket);
	display->running = false;
}

void display_note(struct display *display, struct devices *devices, const struct event *event)
{
	struct bound_device *device;

	if (event->kind == EVENT_GPU_BODY) {
		/* A modeset begins by showing resource 0. The probe does not name the device. */
		if (event->body.type == GPU_SET_SCANOUT &&
		    !event->body.word[SET_SCANOUT_RESOURCE_WORD])
			for (unsigned int i = 0; i < devices->count; i++)
				devices->bound[i].modes_read_ns = 0;
		display->probed = true;
		return;
	}
	device = devices_find(devices, event->gpu.device);
	if (!device)
		return;
	if (event->kind == EVENT_GPU_RESPONSE)
		device->answered_ns = event->time_ns;
	else if (!display->probed && event->time_ns > device->modes_read_ns + UNPROBED_EVERY_NS &&
		 gpu_sets_scanout(event->gpu.type))
		device->modes_read_ns = 0;
}

void display_poll(struct display *display, struct devices *devices, struct facts *facts,
		  uint64_t time_ns, bool safe)
{
	struct event fact = { .time_ns = time_ns, .kind = EVENT_DISPLAY };
	struct event_display *mode = &fact.display;
	struct bound_device *device;

	if (!display->running)
		return;
	while (devices->count && recv(display->socket, mode, sizeof(*mode), MSG_DONTWAIT) > 0) {
		device = devices_find(devices, mode->device);
		if (!device || device->refresh_mhz[mode->scanout] == mode->refresh_mhz)
			continue;
		device->refresh_mhz[mode->scanout] = mode->refresh_mhz;
		facts_add(facts, &fact);
	}
	for (device = devices->bound; device < devices->bound + devices->count; device++) {
		struct request request = { device->number, device->card };

		if (!device->modes_read_ns && device->card >= 0 &&
		    (safe || time_ns < device->answered_ns + JUST_ANSWERED_NS) &&
		    send(display->socket, &request, sizeof(request), MSG_DONTWAIT | MSG_NOSIGNAL) >
			    0)
			device->modes_read_ns = time_ns;
	}
}
