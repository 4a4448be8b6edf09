/* Made-up kernels for the collector's tests: their formats, their records and their pages. */
#pragma once

#include "collector/events/catalog.h"

enum {
	MADE_SWITCH_ID = 300,
	MADE_WAKING_ID,
	MADE_UNKNOWN_ID
};

#define MADE_COMMON                                                            \
	"format:\n"                                                            \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n" \
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n" \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
#define MADE_FIELD(declaration, offset, size, is_signed) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"

struct made_kernel {
	uint32_t page_size, long_size;
	bool big_endian;
};

/* 64-bit with 4 KiB pages first; then 32-bit, big-endian and 16 KiB pages. */
extern const struct made_kernel made_kernels[5];
extern const char made_waking_format[];

/* One CPU's pages. Starts zeroed; the owner frees pages. */
struct made_stream {
	uint8_t *pages;
	size_t count;
	struct page_builder builder;
};

/* The caller frees these texts. @states is what the print format says of prev_state. */
char *made_header_page(const struct made_kernel *kernel);
char *made_switch_format(const struct made_kernel *kernel, const char *states);
/* Knows sched_switch, sched_waking and our facts. */
struct catalog *made_catalog(const struct made_kernel *kernel);

/* From "prev", tid @tid, prio 120, to "next", tid @tid + 1, prio -1. Returns its size. */
size_t made_switch(const struct made_kernel *kernel, uint8_t record[64], int32_t tid,
		   uint32_t state);
/* "woken", tid @tid, prio 100, for CPU 3, by tid 7. */
size_t made_waking(const struct made_kernel *kernel, uint8_t record[64], int32_t tid);

/* Starts a page, and returns it. */
uint8_t *made_stream_turn(struct made_stream *stream, const struct page_layout *layout);
void made_stream_add(struct made_stream *stream, const struct page_layout *layout, uint64_t time_ns,
		     const void *record, size_t size);
/* The same numbers on any machine. */
uint32_t made_random(uint64_t *seed);
