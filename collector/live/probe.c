#include "collector/live/probe.h"

#include <errno.h>
#include <tracefs.h>

#include "shared/event.h"

#define QUOTE(number) #number
#define WORDS(number) "u32[" QUOTE(number) "]"

/*
 * Every control command passes this function. Its second argument is the buffer, whose first member
 * points at the command: a 24-byte header, then the payload. Commands and their replies share an
 * allocation of 120 bytes, so the longest payload can be read behind any of them.
 */
#define SYMBOL "virtio_gpu_queue_fenced_ctrl_buffer"
#define FIELDS "type=+0(+0($arg2)):x32 body=+24(+0($arg2)):" WORDS(BODY_WORDS)

const char *probe_define(const char *group)
{
	struct tracefs_dynevent *probe;
	int error;

	if (!tracefs_file_exists(NULL, "kprobe_events"))
		return "this kernel has no CONFIG_KPROBE_EVENTS";
	probe = tracefs_kprobe_alloc(group, PROBE_EVENT, SYMBOL, FIELDS);
	error = !probe || tracefs_dynevent_create(probe) ? errno : 0;
	tracefs_dynevent_free(probe);
	if (error == EPERM || error == EACCES)
		return "the kernel does not allow kprobes";
	return error ? "its function is inlined or cannot be probed in this kernel" : NULL;
}

int probe_remove(const char *group)
{
	struct tracefs_dynevent *probe = tracefs_kprobe_alloc(group, PROBE_EVENT, SYMBOL, FIELDS);
	int error = probe && tracefs_dynevent_destroy(probe, false) && errno == EBUSY ? -EBUSY : 0;

	tracefs_dynevent_free(probe);
	return error;
}
