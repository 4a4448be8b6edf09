#include "shared/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* An inherited descriptor may have been left non-blocking. */
static ssize_t read_waiting(int fd, void *to, size_t room)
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

/* Takes over @fd, the result of a call that has just set errno if it failed. */
static int start(struct input *input, int fd, const char *name, struct problem *problem)
{
	ssize_t got = fd < 0 ? -errno : 1;
	off_t at = lseek(fd, 0, SEEK_CUR);
	struct stat status;

	*input = (struct input){ .name = name, .fd = fd };
	if (at >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode)) {
		input->seekable = true;
		input->base = (uint64_t)at;
		input->size = excess((uint64_t)status.st_size, input->base);
	}
	while (got > 0 && input->head_size < sizeof(input->head)) {
		got = read_waiting(fd, input->head + input->head_size,
				   sizeof(input->head) - input->head_size);
		input->head_size += (size_t)MAX(got, 0);
	}
	if (got >= 0)
		return 0;
	return problem_set(problem, (int)got, "%s; %s", strerror((int)-got),
			   got == -EACCES ? "read it as its owner, or as root" :
					    "give the path of a trace or a snapshot");
}

int input_open_fd(struct input *input, int fd, const char *name, struct problem *problem)
{
	return start(input, fcntl(fd, F_DUPFD_CLOEXEC, 0), name, problem);
}

int input_open(struct input *input, const char *path, struct problem *problem)
{
	if (!strcmp(path, "-"))
		return input_open_fd(input, STDIN_FILENO, "standard input", problem);
	return start(input, open(path, O_RDONLY | O_CLOEXEC), path, problem);
}

void input_close(struct input *input)
{
	if (input->fd >= 0)
		close(input->fd);
	input->fd = -1;
}

bool input_starts_with(const struct input *input, const char *magic)
{
	return input->head_size >= strlen(magic) && !memcmp(input->head, magic, strlen(magic));
}

ssize_t input_read(struct input *input, void *to, size_t room)
{
	ssize_t got = (ssize_t)MIN(room, excess(input->head_size, input->bytes_read));

	if (got)
		memcpy(to, input->head + input->bytes_read, (size_t)got);
	else
		got = read_waiting(input->fd, to, room);
	input->bytes_read += (size_t)MAX(got, 0);
	return got;
}

static int copy_to(struct input *input, int fd)
{
	char block[64 * KIB];
	ssize_t got, wrote;

	while ((got = input_read(input, block, sizeof(block))) > 0)
		for (ssize_t done = 0; done < got; done += wrote)
			if ((wrote = write(fd, block + done, (size_t)(got - done))) < 0)
				return -errno;
	return (int)got;
}

int input_spool(struct input *input, struct problem *problem)
{
	const char *directory = secure_getenv("TMPDIR");
	char path[PATH_MAX];
	int fd, error;

	if (input->seekable)
		return 0;
	snprintf(path, sizeof(path), "%s/vgpumon-XXXXXX",
		 directory && *directory ? directory : P_tmpdir);
	fd = mkostemp(path, O_CLOEXEC);
	error = fd < 0 || unlink(path) ? -errno : copy_to(input, fd);
	close(input->fd);
	input->fd = fd;
	input->size = input->bytes_read;
	input->seekable = !error;
	if (!error)
		return 0;
	return problem_set(problem, error,
			   "cannot copy the input from the pipe to a temporary file: %s; "
			   "name the file itself, or set TMPDIR to a directory with room",
			   strerror(-error));
}
