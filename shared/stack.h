/* A frame of a stack, as it may leave memory: names, and no address. */
#pragma once

#include "shared/event.h"

#define STACK_DEPTH_MAX 80
#define STACK_KERNEL_FILE "[kernel]"

/* Each text is padded with zeros, is empty if unknown, and may hold any bytes. */
struct stack_frame {
	uint64_t offset; /* of the function's start, as addr2line takes it; 0 if it is in no file */
	char function[3 * FACT_TEXT_SIZE];
	char file[FACT_TEXT_SIZE]; /* without its directory, which may name a user */
	char build_id[FACT_TEXT_SIZE + 8]; /* in hexadecimal, up to 256 bits */
};

struct stack_text_place {
	char *text;
	size_t size;
};

static inline struct stack_text_place stack_frame_text(struct stack_frame *frame,
						       enum stack_text which)
{
	if (which == STACK_FUNCTION)
		return (struct stack_text_place){ frame->function, sizeof(frame->function) };
	if (which == STACK_FILE)
		return (struct stack_text_place){ frame->file, sizeof(frame->file) };
	return (struct stack_text_place){ frame->build_id, sizeof(frame->build_id) };
}
