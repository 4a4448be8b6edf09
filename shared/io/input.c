#include "shared/io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/io/temporary.h"
#include "shared/io/unpack.h"
#include "shared/memory.h"

struct packed_input {
	struct unpack *unpack;
	struct unpack_buffers buffers;
	uint8_t block[64 * KIB];
};

/* Returns 0 at the end, or on a failure. */
static size_t read_raw(struct input *input, void *to, size_t room)
{
	ssize_t got;

	while ((got = read(input->fd, to, room)) < 0 && (errno == EINTR || errno == EAGAIN))
		if (errno == EAGAIN) /* an inherited descriptor may be non-blocking */
			poll(&(struct pollfd){ .fd = input->fd, .events = POLLIN }, 1, -1);
	if (got < 0 && !input->error)
		input->error = problem_set(&input->problem, -errno, "the file cannot be read: %m");
	return (size_t)MAX(got, 0);
}

static size_t read_unpacked(struct input *input, void *to, size_t room)
{
	struct packed_input *packed = input->packed;
	struct unpack_buffers *buffers = &packed->buffers;
	int result = 0;

	buffers->out = to;
	buffers->out_left = room;
	while (!input->error && !result && buffers->out_left == room) {
		if (!buffers->in_left && !buffers->last) {
			buffers->in = packed->block;
			buffers->in_left = read_raw(input, packed->block, sizeof(packed->block));
			buffers->last = !buffers->in_left;
			continue;
		}
		result = unpack_step(packed->unpack, buffers, &input->problem);
		input->error = MIN(result, 0);
	}
	return room - buffers->out_left;
}

static size_t read_some(struct input *input, void *to, size_t room)
{
	return input->packed ? read_unpacked(input, to, room) : read_raw(input, to, room);
}

static void read_head(struct input *input)
{
	size_t got = 1;

	for (input->head_size = 0; got && input->head_size < sizeof(input->head);
	     input->head_size += got)
		got = read_some(input, input->head + input->head_size,
				sizeof(input->head) - input->head_size);
}

static void start_unpacking(struct input *input, enum unpack_format format)
{
	struct packed_input *packed = input->packed = memory_zeroed(1, sizeof(*packed));

	packed->unpack = unpack_new(format);
	packed->buffers.in = memcpy(packed->block, input->head, input->head_size);
	packed->buffers.in_left = input->head_size;
	read_head(input);
}

/* Takes over @fd, the result of a call that has just set errno if it failed. */
static int start(struct input *input, int fd, const char *name, struct problem *problem)
{
	enum unpack_format format;
	struct stat status;
	off_t at;

	*input = (struct input){ .name = name, .fd = fd, .error = fd < 0 ? -errno : 0 };
	at = lseek(fd, 0, SEEK_CUR);
	read_head(input);
	if (input->error)
		return problem_set(problem, input->error, "%s; %s", strerror(-input->error),
				   input->error == -EACCES ?
					   "read it as its owner, or as root" :
					   "give the path of a trace or a snapshot");
	format = unpack_format(input->head, input->head_size);
	if (format) {
		start_unpacking(input, format);
	} else if (at >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode)) {
		input->seekable = true;
		input->base = (uint64_t)at;
		input->size = excess((uint64_t)status.st_size, input->base);
	}
	return 0;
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
	if (input->packed)
		unpack_free(input->packed->unpack);
	free(input->packed);
	input->packed = NULL;
	input->fd = -1;
}

bool input_starts_with(const struct input *input, const char *magic)
{
	return input->head_size >= strlen(magic) && !memcmp(input->head, magic, strlen(magic));
}

ssize_t input_read(struct input *input, void *to, size_t room)
{
	size_t got = (size_t)MIN(room, excess(input->head_size, input->bytes_read));

	if (got)
		memcpy(to, input->head + input->bytes_read, got);
	else
		got = read_some(input, to, room);
	input->bytes_read += got;
	return got ? (ssize_t)got : input->error;
}

int input_spool(struct input *input, struct problem *problem)
{
	char block[64 * KIB];
	int fd, error = 0;
	ssize_t got;

	if (input->seekable)
		return 0;
	fd = temporary_file(problem);
	if (fd < 0)
		return fd;
	for (; !error && (got = input_read(input, block, sizeof(block))) > 0;
	     input->size += (size_t)got)
		error = temporary_write(fd, input->size, block, (size_t)got, problem);
	input_close(input);
	input->fd = fd;
	input->seekable = true;
	input_rewind(input);
	if (input->error != -EFBIG)
		return error;
	*problem = input->problem;
	return input->error;
}

void input_rewind(struct input *input)
{
	lseek(input->fd, (off_t)(input->base + input->head_size), SEEK_SET);
	input->bytes_read = 0;
}
