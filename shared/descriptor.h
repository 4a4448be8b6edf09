/* Reading a descriptor that was inherited, and so may have been left non-blocking. */
#pragma once

#include <sys/types.h>

/* read(2), which waits through EINTR and EAGAIN. -errno on failure. */
ssize_t descriptor_read(int fd, void *to, size_t room);
