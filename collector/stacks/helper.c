#include "collector/stacks/helper.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/stacks/unwind/unwind.h"
#include "shared/clock.h"

/* It runs at a low priority, so this is several times its limit on CPU time. */
#define TIMEOUT_NS (15 * NS_PER_S)
#define POLL_MS 100

static bool write_all(int fd, const void *data, size_t size)
{
	return write(fd, data, size) == (ssize_t)size;
}

static bool make_sockets(int sockets[2])
{
	return !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets);
}

static void adopt(struct helper *helper, pid_t pid, const int sockets[2])
{
	close(sockets[1]);
	if (pid > 0)
		*helper = (struct helper){ pid, sockets[0] };
	else
		close(sockets[0]);
}

void helper_start(struct helper *helper)
{
	int sockets[2];
	pid_t pid;

	if (!make_sockets(sockets))
		return;
	pid = fork();
	if (!pid)
		unwind_serve(sockets[1]);
	adopt(helper, pid, sockets);
}

/* By now our memory holds everyone's samples, so a mere fork would give too much away. */
static void restart(struct helper *helper)
{
	char *arguments[] = { HELPER_NAME, NULL };
	posix_spawn_file_actions_t actions;
	int sockets[2];
	pid_t pid;

	if (!make_sockets(sockets))
		return;
	posix_spawn_file_actions_init(&actions);
	if (posix_spawn_file_actions_adddup2(&actions, sockets[1], STDOUT_FILENO) ||
	    posix_spawn(&pid, "/proc/self/exe", &actions, NULL, arguments, environ))
		pid = 0;
	posix_spawn_file_actions_destroy(&actions);
	adopt(helper, pid, sockets);
}

void helper_stop(struct helper *helper)
{
	if (!helper->pid)
		return;
	close(helper->socket);
	if (!kill(helper->pid, SIGKILL))
		waitpid(helper->pid, NULL, 0);
	helper->pid = 0;
}

/* Returns a socket to a new worker, or -1. */
static int start_worker(struct helper *helper)
{
	int sockets[2];

	/* The helper never writes, so this means that it has died. */
	if (helper->pid && poll(&(struct pollfd){ helper->socket, POLLIN, 0 }, 1, 0))
		helper_stop(helper);
	if (!helper->pid)
		restart(helper);
	if (!helper->pid || !make_sockets(sockets))
		return -1;
	descriptor_send(helper->socket, sockets[1]);
	return sockets[0];
}

static struct stack_frame checked(struct stack_frame frame)
{
	for (enum stack_text which = 0; which < STACK_TEXTS; which++) {
		struct stack_text_place place = stack_frame_text(&frame, which);
		size_t length = strnlen(place.text, place.size - 1);

		memset(place.text + length, 0, place.size - length);
	}
	frame.offset &= INT64_MAX;
	return frame;
}

static enum stack_failure serve(int socket, const struct maps *maps, struct whole_stack *stacks,
				size_t count, const atomic_bool *cancelled)
{
	uint64_t deadline_ns = clock_now_ns() + TIMEOUT_NS;
	enum stack_failure failure = STACK_COMPLETE;
	struct helper_message message;

	while (count && !*cancelled && clock_now_ns() < deadline_ns) {
		ssize_t size;
		size_t depth;

		if (poll(&(struct pollfd){ socket, POLLIN, 0 }, 1, POLL_MS) <= 0)
			continue;
		size = read(socket, &message, sizeof(message));
		if (size < (ssize_t)helper_message_size(0))
			break;
		depth = ((size_t)size - helper_message_size(0)) / sizeof(struct stack_frame);
		if (message.topic == HELPER_WANTS_FILE && message.number < maps->count) {
			descriptor_send(socket, maps_open(maps, &maps->items[message.number]));
		} else if (message.topic == HELPER_WANTS_SYMBOLS && depth) {
			descriptor_send(socket,
					maps_open_symbols(checked(message.frames[0]).build_id));
		} else {
			for (size_t i = 0; i < depth; i++)
				stacks->frames[stacks->depth++] = checked(message.frames[i]);
			failure = message.number ? STACK_BAD_FILE : failure;
			stacks++;
			count--;
		}
	}
	return count ? STACK_NO_HELPER : failure;
}

enum stack_failure helper_unwind(struct helper *helper, const struct maps *maps,
				 const struct sample *samples, struct whole_stack *stacks,
				 size_t count, const atomic_bool *cancelled)
{
	int input = memfd_create("samples", MFD_CLOEXEC), socket;
	bool ready = input >= 0 && write_all(input, maps, maps_size(maps));
	enum stack_failure failure = STACK_NO_HELPER;

	for (size_t i = 0; ready && i < count; i++)
		ready = write_all(input, &samples[i].user, sizeof(samples[i].user));
	socket = ready ? start_worker(helper) : -1;
	if (descriptor_send(socket, input))
		failure = serve(socket, maps, stacks, count, cancelled);
	if (socket >= 0)
		close(socket);
	/* A worker that is stuck dies with the helper. */
	if (failure == STACK_NO_HELPER)
		helper_stop(helper);
	return failure;
}
