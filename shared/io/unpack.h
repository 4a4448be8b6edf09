/* Streaming decompression: one interface to zlib, liblzma and libzstd. */
#pragma once

#include <stdbool.h>

#include "shared/problem.h"

/* Traces shrink 10 to 50 times. Far more than that is a file made to exhaust its reader. */
#define UNPACK_RATIO_MAX 200
#define UNPACK_MAX ((uint64_t)16 * KIB * MIB)

enum unpack_format {
	UNPACK_NONE,
	UNPACK_GZIP, /* or a bare zlib stream */
	UNPACK_XZ,
	UNPACK_ZSTD,
};

/* unpack_step() moves each pointer past what it has used. */
struct unpack_buffers {
	const uint8_t *in;
	uint8_t *out;
	size_t in_left, out_left;
	bool last; /* no input follows this */
};

struct unpack;

/* How many bytes @packed bytes of compressed data may unpack to. */
uint64_t unpack_allowance(uint64_t packed);
/* The format of a file that starts with these bytes. */
enum unpack_format unpack_format(const void *head, size_t size);
struct unpack *unpack_new(enum unpack_format format);
void unpack_free(struct unpack *unpack);
/*
 * Unpacks some more, going on through streams that follow one another. Returns 1 at the end of the
 * last, 0 before it, or -EBADMSG or -EFBIG. There may be output even then.
 */
int unpack_step(struct unpack *unpack, struct unpack_buffers *buffers, struct problem *problem);
