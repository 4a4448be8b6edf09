#include "collector/live/tracefs/probe.h"

#include <errno.h>
#include <stdio.h>
#include <tracefs.h>

#include "shared/util.h"

#define PROBES_FILE "kprobe_events"
#define QUOTE(number) #number
#define WORDS(number) "u32[" QUOTE(number) "]"

#define ENTRY "p"
/*
 * The number is how many threads can be inside the function at once and still be seen to leave it.
 * The kernel's default is about 10, and a guest that swaps has far more asleep there.
 */
#define RETURN "r1024"

/*
 * Every control command passes this function. Its second argument is the buffer, whose first member
 * points at the command: a 24-byte header, then the payload. Commands and their replies share an
 * allocation of 120 bytes, so the longest payload can be read behind any of them.
 */
#define COMMAND_BODY                                                  \
	"virtio_gpu_queue_fenced_ctrl_buffer type=+0(+0($arg2)):x32 " \
	"body=+24(+0($arg2)):" WORDS(BODY_WORDS)

/*
 * input_event() calls this with (type, code, value), but only for an event that changes something.
 * A probe on input_event() itself would count a held button again with each move of a PS/2 mouse.
 *
 * The kernel writes a record before it filters it, and may leave a rejected one in the buffer. So
 * the code is never fetched, and of the value, which for EV_MSC is the scancode, only the lowest
 * bit. That tells a press (1) from a release (0) and a repeat (2).
 */
#define PRESS "add_input_randomness type=$arg1:u8 value=$arg3:b1@0/8"

static const struct probe {
	const char *kind, *event, *place;
	enum schema_group group;
	bool optional; /* if it cannot be defined, the rest of its group is left out */
} probes[] = {
	{ ENTRY, "cmd_body", COMMAND_BODY, GROUP_PROBE, false },
	{ ENTRY, "input", PRESS, GROUP_INPUT, false },
	{ RETURN, "swap_in_end", "do_swap_page", GROUP_SWAP, false },
	{ ENTRY, "swap_in_begin", "do_swap_page", GROUP_SWAP, false },
	/* Windows' and the GPU's buffers are shared memory. This name came with Linux 5.19. */
	{ RETURN, "swap_in_end", "shmem_swapin_folio", GROUP_SWAP, true },
	{ ENTRY, "swap_in_begin", "shmem_swapin_folio", GROUP_SWAP, true },
};

/* @kind is "-" to remove the event. Returns 0 or -errno. */
static int send_line(const char *kind, const char *system, const char *event, const char *place)
{
	char line[256];

	snprintf(line, sizeof(line), "%s:%s/%s %s", kind, system, event, place);
	return tracefs_instance_file_append(NULL, PROBES_FILE, line) < 0 ? -errno : 0;
}

const char *probe_define(const char *system, enum schema_group group)
{
	if (!tracefs_file_exists(NULL, PROBES_FILE))
		return "this kernel has no CONFIG_KPROBE_EVENTS";
	for (const struct probe *probe = probes; probe < probes + ARRAY_SIZE(probes); probe++) {
		int error = probe->group == group ?
				    send_line(probe->kind, system, probe->event, probe->place) :
				    0;

		if (error == -EPERM || error == -EACCES)
			return "the kernel does not allow kprobes";
		if (error && probe->optional)
			break;
		if (error)
			return "its function is inlined or cannot be probed in this kernel";
	}
	return NULL;
}

int probe_remove(const char *system, enum schema_group group)
{
	int error = 0;

	for (const struct probe *probe = probes; probe < probes + ARRAY_SIZE(probes); probe++)
		if (probe->group == group && send_line("-", system, probe->event, "") == -EBUSY)
			error = -EBUSY;
	return error;
}

void probe_remove_all(const char *system)
{
	for (const struct probe *probe = probes; probe < probes + ARRAY_SIZE(probes); probe++)
		send_line("-", system, probe->event, "");
}
