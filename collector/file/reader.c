#include "collector/file/reader.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

ssize_t trace_reader_input(int fd, void *to, size_t room)
{
	for (;;) {
		ssize_t got = read(fd, to, room);

		if (got >= 0)
			return got;
		if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
		else if (errno != EINTR)
			return -errno;
	}
}

void trace_reader_warn(struct trace_file_info *info, const char *format, ...)
{
	size_t used = strlen(info->warning);
	va_list args;

	if (used + sizeof("; ") >= sizeof(info->warning))
		return;
	if (used)
		used += (size_t)sprintf(info->warning + used, "; ");
	va_start(args, format);
	vsnprintf(info->warning + used, sizeof(info->warning) - used, format, args);
	va_end(args);
}
