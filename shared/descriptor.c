#include "shared/descriptor.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

ssize_t descriptor_read(int fd, void *to, size_t room)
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
