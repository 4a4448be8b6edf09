#include "collector/live/sysfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

ssize_t sysfile_reread(int fd, char *text, size_t room)
{
	ssize_t length = pread(fd, text, room - 1, 0);

	text[MAX(length, 0)] = '\0';
	return length < 0 ? -errno : length;
}

ssize_t sysfile_read(char *text, size_t room, const char *path_format, ...)
{
	char path[PATH_MAX];
	ssize_t length;
	va_list args;
	int fd;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		text[0] = '\0';
		return -errno;
	}
	length = sysfile_reread(fd, text, room);
	close(fd);
	return length;
}

uint64_t sysfile_number(const char *text, const char *label)
{
	for (const char *at = text; (at = strstr(at, label)); at++)
		if (at == text || at[-1] == '\n')
			return strtoull(at + strlen(label), NULL, 10);
	return 0;
}
