/* The small text files of tracefs, sysfs and /proc. */
#pragma once

#include <sys/types.h>

#include "shared/util.h"

/* Both read as much as fits, and return its length or -errno. @text is always terminated. */
ssize_t sysfile_reread(int fd, char *text, size_t room);
ssize_t sysfile_read(char *text, size_t room, const char *path_format, ...) PRINTF_LIKE(3);

/* The number after @label, which must start a line; or 0. */
uint64_t sysfile_number(const char *text, const char *label);
