/*
 * Reads each display's mode from debugfs, for EVENT_DISPLAY. That file takes the modeset locks,
 * which a commit can hold for as long as the device hangs. So a thread of its own reads it, and
 * only when the mode may have changed and the device has just answered a command.
 */
#pragma once

#include "collector/live/system/devices.h"

/* Starts zeroed. */
struct display {
	int socket; /* to the thread */
	bool running;
	bool probed; /* cmd_body has been seen, and it shows each modeset */
};

void display_start(struct display *display);
/* Does not wait for the thread. */
void display_stop(struct display *display);

/* Takes EVENT_GPU_QUEUE, EVENT_GPU_RESPONSE and EVENT_GPU_BODY. */
void display_note(struct display *display, struct devices *devices, const struct event *event);
/* Adds facts for the modes that were read, and asks for more. @safe: no device can be hung. */
void display_poll(struct display *display, struct devices *devices, struct facts *facts,
		  uint64_t time_ns, bool safe);
