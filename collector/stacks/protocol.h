/*
 * How vgpumon and its helper talk. For each job, vgpumon sends the helper a new socket, and the
 * helper forks a worker for it. The worker first gets a file in memory: a struct maps, and then any
 * number of struct user_state. It asks for the files that it needs, and sends one stack for each
 * state. Each question's answer is a descriptor, or none.
 */
#pragma once

#include "collector/stacks/sample.h"
#include "shared/stack.h"

#define HELPER_NAME "vgpumon-unwind"
#define HELPER_DEPTH_MAX (STACK_DEPTH_MAX - SAMPLE_KERNEL_DEPTH)

enum helper_topic {
	HELPER_WANTS_FILE, /* of the mapping with that number */
	HELPER_WANTS_SYMBOLS, /* for the build id of the one frame */
	HELPER_STACK, /* its number is 1 if a file was of no use */
};

/* Only the frames that are in use are sent. */
struct helper_message {
	uint32_t topic, number;
	struct stack_frame frames[HELPER_DEPTH_MAX]; /* the innermost first */
};

static inline size_t helper_message_size(size_t frames)
{
	return 2 * sizeof(uint32_t) + frames * sizeof(struct stack_frame);
}

/* Sends @fd, or that there is none if it is -1, and closes it. It never waits. */
bool descriptor_send(int socket, int fd);
/* -1 if there was none, or if the other end has closed. */
int descriptor_receive(int socket);
