/* Perfetto's message for one ftrace event. */
#pragma once

#include "collector/events/task_state.h"
#include "collector/file/perfetto/layouts.h"
#include "collector/file/perfetto/wire.h"

struct perfetto_decoder {
	struct perfetto_layouts layouts;
	struct task_state_bits states;
};

void perfetto_decoder_init(struct perfetto_decoder *decoder);
/* Takes a bundle's description of an event that Perfetto has no message of its own for. */
void perfetto_decoder_learn(struct perfetto_decoder *decoder, struct wire description);
/* Fills all of @event but its CPU. False if the message is malformed. */
bool perfetto_decode_event(const struct perfetto_decoder *decoder, struct wire message,
			   struct event *event);
