#include "shared/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

pthread_t thread_start(const char *name, void *(*serve)(void *context), void *context)
{
	pthread_t thread;
	int error = pthread_create(&thread, NULL, serve, context);

	if (error) {
		/* Printed directly, because other messages may go through a thread. */
		fprintf(stderr,
			"vgpumon: cannot start a thread: %s; allow more tasks (pids.max, ulimit "
			"-u) or memory\n",
			strerror(error));
		exit(1);
	}
	pthread_setname_np(thread, name);
	return thread;
}
