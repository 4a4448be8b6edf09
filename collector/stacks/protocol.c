#include "collector/stacks/protocol.h"

#include <sys/socket.h>
#include <unistd.h>

struct envelope {
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	char byte;
	struct iovec part;
	struct msghdr message;
};

static struct msghdr *envelope_init(struct envelope *envelope)
{
	*envelope = (struct envelope){ .part = { &envelope->byte, 1 },
				       .message = { .msg_iov = &envelope->part,
						    .msg_iovlen = 1,
						    .msg_control = envelope->control,
						    .msg_controllen = sizeof(envelope->control) } };
	return &envelope->message;
}

bool descriptor_send(int socket, int fd)
{
	struct envelope envelope;
	struct msghdr *message = envelope_init(&envelope);
	struct cmsghdr *header = (struct cmsghdr *)envelope.control;
	bool sent;

	header->cmsg_len = CMSG_LEN(sizeof(fd));
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	if (fd < 0)
		message->msg_controllen = 0;
	sent = sendmsg(socket, message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
	if (fd >= 0)
		close(fd);
	return sent;
}

int descriptor_receive(int socket)
{
	struct envelope envelope;
	struct msghdr *message = envelope_init(&envelope);
	int fd = -1;

	if (recvmsg(socket, message, 0) > 0 && CMSG_FIRSTHDR(message))
		memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(message)), sizeof(fd));
	return fd;
}
