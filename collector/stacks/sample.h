/* A thread's state at one moment. It holds secrets and addresses, so it never leaves memory. */
#pragma once

#include <stdint.h>

#define SAMPLE_STACK_BYTES 16384
#define SAMPLE_KERNEL_DEPTH 24

/* Registers are numbered as in DWARF. */
#if defined(__x86_64__)
#define SAMPLE_REGISTERS 16
#define SAMPLE_SP 7
#elif defined(__aarch64__)
#define SAMPLE_REGISTERS 32
#define SAMPLE_SP 31
#else
#error "vgpumon unwinds the stacks of x86-64 and arm64 only"
#endif

struct user_state {
	uint64_t pc; /* 0 for a kernel thread */
	uint64_t registers[SAMPLE_REGISTERS];
	uint32_t known; /* a bit for each register */
	uint32_t stack_bytes;
	uint8_t stack[SAMPLE_STACK_BYTES]; /* from the stack pointer up */
};

struct sample {
	uint64_t kernel[SAMPLE_KERNEL_DEPTH]; /* the innermost first; a 0 ends it early */
	struct user_state user;
};
