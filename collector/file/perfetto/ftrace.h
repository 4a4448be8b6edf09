/* Perfetto's message for one ftrace event. */
#pragma once

#include "collector/file/perfetto/wire.h"
#include "collector/task_state.h"

/* Fills all of @event but its CPU. False if the message is malformed. */
bool perfetto_decode_event(struct wire message, const struct task_state_bits *states,
			   struct event *event);
