/* One virtio-gpu command. It owns no memory, so it can be copied. An unknown figure is UNKNOWN. */
#pragma once

#include "analyzer/trackers/sched/tasks.h"
#include "shared/virtio_gpu.h"

/* Who is to blame. */
enum side {
	SIDE_UNKNOWN,
	SIDE_HOST,
	SIDE_GUEST
};

/* How a command came to be credited to its owner. */
enum owner_basis {
	OWNER_UNKNOWN,
	OWNER_SUBMITTER,
	OWNER_RESOURCE,
	OWNER_CONTEXT,
	OWNER_MASTER
};

/* The wait for ring space comes before the latency starts. The other three parts add up to it. */
struct split {
	uint64_t ring_ns, host_ns, worker_ns, handling_ns;
};

struct command_ref {
	uint64_t seqno;
	uint32_t type; /* 0: no command */
	struct who owner;
};

struct command {
	uint64_t queued_ns, latency_ns;
	uint64_t seqno, fence_id, bytes;
	int32_t device;
	uint32_t queue, type, flags, reply;
	uint32_t context, context_serial, resource; /* 0: none, or unknown */
	int32_t scanout; /* whose frame it is, as an index among the device's; or -1 */
	enum owner_basis basis;
	struct who owner; /* a process */
	struct who creator; /* of the resource; a process */
	struct who submitter, cpu_holder; /* threads */
	struct split split;
	struct command_ref behind; /* the command that the host was busy with meanwhile */
	struct host_trace *host_trace; /* QEMU's log, in which to look it up; or NULL */
	enum gpu_capset context_kind;
	bool may_park; /* its fence may stay open on purpose: see command_is_parked() */
	bool was_awaited; /* a thread was in dma_fence_wait for it when it was answered */
	/* As it was queued: its owner's task.handovers, and since when the display server slept. */
	uint32_t handovers;
	bool has_server;
	uint64_t server_listens_ns; /* UNKNOWN if it could not */
	bool follows_failure; /* it names an object that the host had refused to create or map */
};

static inline bool command_is_fenced(const struct command *command)
{
	return command->flags & GPU_FLAG_FENCE;
}

static inline bool command_is_answered(const struct command *command)
{
	return command->latency_ns != UNKNOWN;
}

/* Whether its fence is on a timeline of its context's own, where other contexts can overtake it. */
static inline bool command_has_ring_fence(const struct command *command)
{
	return command_is_fenced(command) && (command->flags & GPU_FLAG_RING);
}

/*
 * A cross-domain context keeps a fence open until the host has a message for it. Such a fence is
 * no load and holds nothing up. If the context's kind is unknown, only may_park is set.
 */
static inline bool command_is_parked(const struct command *command)
{
	return command->may_park && command->context_kind == GPU_CAPSET_CROSS_DOMAIN;
}

static inline uint64_t known_or_zero(uint64_t value)
{
	return value == UNKNOWN ? 0 : value;
}
