#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "shared/descriptor.h"

static int read_head(struct input *input)
{
	ssize_t count = 1;

	while (count > 0 && input->head_size < sizeof(input->head)) {
		count = descriptor_read(input->fd, input->head + input->head_size,
					sizeof(input->head) - input->head_size);
		input->head_size += (size_t)MAX(count, 0);
	}
	return (int)MIN(count, 0);
}

int input_open(struct input *input, const char *path, struct problem *problem)
{
	bool is_stdin = !strcmp(path, "-");
	int error;

	*input = (struct input){ .name = is_stdin ? "standard input" : path,
				 .fd = is_stdin ? dup(STDIN_FILENO) :
						  open(path, O_RDONLY | O_CLOEXEC) };
	error = input->fd < 0 ? -errno : read_head(input);
	if (!error)
		return 0;
	input_close(input);
	return problem_set(problem, error, "%s; %s", strerror(-error),
			   error == -EACCES ?
				   "read it as its owner, or as root" :
				   "give the path of a trace.dat, ftrace text or snapshot");
}

void input_close(struct input *input)
{
	if (input->fd >= 0)
		close(input->fd);
	input->fd = -1;
}
