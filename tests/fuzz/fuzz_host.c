/*
 * QEMU's log. The guest's side is made from the log's own commands, with a few left out, so that
 * the matching gets far. It aborts if a command's parts do not add up to its latency.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/host/describe.h"
#include "collector/host/log.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_log(struct host_trace *trace, const uint8_t *data, size_t size)
{
	int fd = memfd_create("log", 0);
	struct problem problem;
	struct input input;

	if (pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	if (!input_open_fd(&input, fd, "log", &problem))
		host_log_read(&input, host_trace_add_logged, trace, &problem);
	input_close(&input);
	close(fd);
}

static void make_guest_queue(struct host_trace *trace, uint32_t queue)
{
	struct disk_array *logged = &trace->logged[queue].commands;
	uint64_t now_ns = 1;

	for (uint64_t i = 0; i < logged->count; i++) {
		struct host_command host = *(const struct host_command *)disk_array_read(logged, i);
		uint64_t held_ns = excess(host.time_ns[HOST_ANSWERED], host.time_ns[HOST_POPPED]);
		struct command command;

		if (host.time_ns[HOST_POPPED] / NS_PER_US % 31 == 0)
			continue;
		/* The guest's clock wraps, so that the host's may seem to step. */
		now_ns = MAX(now_ns + 1, host.time_ns[HOST_POPPED] % (100 * NS_PER_S));
		command = (struct command){
			.queued_ns = now_ns,
			.latency_ns = UNKNOWN,
			.seqno = host.resource % 2 ? UNKNOWN : i,
			.fence_id = host.fence_id,
			.queue = queue,
			.type = host.type ? host.type : GPU_GET_CAPSET,
			.flags = host.fence_id ? GPU_FLAG_FENCE : 0,
		};
		host_trace_add_recorded(trace, &command);
		command.latency_ns = 100 * NS_PER_US + held_ns % (10 * NS_PER_S);
		if (host.time_ns[HOST_ANSWERED])
			host_trace_add_recorded(trace, &command);
	}
}

static void check_queue(struct host_trace *trace, uint32_t queue)
{
	struct disk_array *commands = &trace->devices[0].queues[queue];

	for (uint64_t i = 0; i < commands->count; i++) {
		const struct guest_command *known = disk_array_read(commands, i);
		struct command command = { .queued_ns = known->queued_ns,
					   .latency_ns = known->replied_ns - known->queued_ns,
					   .seqno = known->seqno,
					   .queue = queue,
					   .type = known->type,
					   .host_trace = trace };
		struct host_explanation explanation;
		uint64_t sum_ns = 0;

		host_describe(&command, TIME_MAX_NS);
		if (!host_explain(&command, TIME_MAX_NS, &explanation) ||
		    explanation.part_ns[HOST_DELIVERY] == UNKNOWN)
			continue;
		for (int part = 0; part < HOST_PART_COUNT; part++)
			sum_ns += explanation.part_ns[part];
		if (sum_ns != command.latency_ns)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct host_trace *trace = host_trace_new("log");
	struct problem problem;

	read_log(trace, data, size);
	for (uint32_t queue = 0; queue < GPU_QUEUES; queue++)
		make_guest_queue(trace, queue);
	host_trace_match(trace, &problem);
	for (uint32_t queue = 0; queue < GPU_QUEUES; queue++)
		check_queue(trace, queue);
	host_trace_free(trace);
	return 0;
}
