/* One line of QEMU's trace, from its "log" backend (QEMU 7.2 to 10.2) or from qemu-trace-stap. */
#pragma once

#include "collector/file/text/scan.h"

enum host_line_kind {
	LINE_KICK, /* virtio_queue_notify */
	LINE_POP, /* virtqueue_pop */
	LINE_FILL, /* virtqueue_fill: the reply */
	LINE_NOTIFY, /* virtio_notify: the interrupt */
	LINE_COMMAND, /* virtio_gpu_cmd_*, virtio_gpu_update_cursor: the work starts */
	LINE_SUSPENDED, /* virtio_gpu_cmd_suspended: the work will be started again */
	LINE_FENCE, /* virtio_gpu_fence_ctrl: the work is done, and its fence is open */
	LINE_KINDS
};

/* What a line does not have is 0. */
struct host_line {
	enum host_line_kind kind;
	uint64_t time_ns; /* Unix time */
	uint64_t process; /* qemu-trace-stap follows every QEMU on the host, and gives its pid */
	uint64_t vdev, vq, elem; /* addresses in QEMU */
	uint64_t in_num, len, fence, type, ctx, res;
};

/* False for any other line, and for one that is cut short. */
bool host_line_parse(struct slice text, struct host_line *line);
