/* What a sleep means, where there is no waker to follow. */
#pragma once

#include "analyzer/hitches/frames/replies.h"
#include "analyzer/hitches/hitch.h"
#include "analyzer/trackers/trackers.h"

/* A time in which a program's sleeps are not by choice, since it is waiting for the GPU. */
struct gpu_wait {
	uint64_t from_ns, until_ns;
	enum step_state state;
	const struct command *command; /* or NULL */
};

/* By the kernel function that a thread sleeps in. STEP_UNKNOWN if that does not tell. */
enum step_state sleep_state_in(const char *function);
/* By the trace alone. */
enum step_state sleep_state_of(const struct task *task, const struct span *span);
/* Is it a commit's wait for the next vblank? */
bool sleep_is_for_vblank(const struct span *span);
/* The longest such wait of @own that has ended since @since_ns; all zeros if there is none. */
struct gpu_wait sleep_find_gpu_wait(const struct trackers *trackers, const struct replies *replies,
				    const struct actor *own, uint64_t since_ns);
