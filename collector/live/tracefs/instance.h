/* Our private tracefs instance: making it, keeping its settings, and removing it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "shared/problem.h"

#define INSTANCE_SETTINGS 13

struct instance {
	struct tracefs_instance *handle;
	char name[32];

	size_t page_size, buffer_bytes; /* for each CPU */
	bool shrunk; /* the buffers are smaller than usual, for want of memory */
	struct {
		int fd;
		char wanted[1280]; /* a mask of 4096 CPUs fits */
		char reads[128]; /* what the file read back after that was written */
	} settings[INSTANCE_SETTINGS];
};

/* Removes what dead runs left, and makes the instance, with tracing off. @buffer_bytes may be 0. */
int instance_create(struct instance *instance, size_t buffer_bytes, struct problem *problem);

/* Safe after a failed create. Every other file of it must be closed by now. */
int instance_destroy(struct instance *instance, struct problem *problem);

void instance_set_tracing(struct instance *instance, bool on);
/* Undoes changes that someone else made. Returns the name of one changed file, or NULL. */
const char *instance_repair(struct instance *instance);

/* A descriptor, or -errno. */
int instance_open(const struct instance *instance, int flags, const char *path_format, ...)
	PRINTF_LIKE(3);
