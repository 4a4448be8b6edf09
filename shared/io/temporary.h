/* Temporary files, in $TMPDIR or /tmp. They have no name, so they vanish when they are closed. */
#pragma once

#include "shared/problem.h"

/* Returns a descriptor, or -errno. */
int temporary_file(struct problem *problem);
/* Writes all of @data at @offset. */
int temporary_write(int fd, uint64_t offset, const void *data, size_t size,
		    struct problem *problem);
/* Says that a temporary file failed with the positive @error, and returns -@error. */
int temporary_failure(int error, struct problem *problem);
