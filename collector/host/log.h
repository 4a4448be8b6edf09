/* Reads QEMU's own trace: finds the GPU's queues among all virtqueues, and follows each command. */
#pragma once

#include "shared/host_command.h"
#include "shared/io/input.h"

/*
 * Calls @take for each command when it is answered, given up, or still open at the end. A command
 * may come a second time, with the same queue and index, when more is known of it.
 */
int host_log_read(struct input *input, void (*take)(void *context, const struct host_command *),
		  void *context, struct problem *problem);
