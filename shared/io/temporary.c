#include "shared/io/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *directory(void)
{
	const char *chosen = secure_getenv("TMPDIR");

	return chosen && *chosen ? chosen : P_tmpdir;
}

int temporary_failure(int error, struct problem *problem)
{
	return problem_set(problem, -error,
			   "cannot write a temporary file in %s: %s; "
			   "set TMPDIR to a directory with room",
			   directory(), strerror(error));
}

int temporary_file(struct problem *problem)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/vgpumon-XXXXXX", directory());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return temporary_failure(errno, problem);
	unlink(path);
	return fd;
}

int temporary_write(int fd, uint64_t offset, const void *data, size_t size, struct problem *problem)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote =
			pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));

		if (wrote <= 0)
			return temporary_failure(wrote ? errno : ENOSPC, problem);
		done += (size_t)wrote;
	}
	return 0;
}
