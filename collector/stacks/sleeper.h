/* Looks into a sleeping thread without stopping it. These read its memory, so they may block. */
#pragma once

#include "collector/stacks/sample.h"
#include "shared/stack.h"

/* What a sleeping thread waits for. */
struct sleeper {
	int32_t tid, pid;
	int32_t owner_tid; /* of the glibc mutex that it waits for with no timeout; or 0 */
	uint64_t sleeps; /* as in struct proc_status: it tells this sleep from the next */
};

/* False if the thread is running, or has gone. */
bool sleeper_read(struct sleeper *sleeper, int32_t tid);
/* Whether it is still in the same sleep. This never blocks. */
bool sleeper_is_unchanged(const struct sleeper *sleeper);
/* False if it is surely not waiting for a mutex. This never blocks. */
bool sleeper_may_want_mutex(int32_t tid);
/* False if it has woken, or may not be read. Of the registers, only the stack pointer is known. */
bool sleeper_copy(const struct sleeper *sleeper, struct user_state *user);
/* Its frames in the kernel, the innermost first. Returns how many. */
size_t sleeper_kernel_frames(int32_t tid, struct stack_frame frames[SAMPLE_KERNEL_DEPTH]);
