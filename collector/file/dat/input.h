/* Bounded reads from a trace.dat, and the first thing found wrong with it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <zstd.h>

#include "collector/file/dat/format.h"
#include "shared/problem.h"

enum dat_compression {
	DAT_PLAIN,
	DAT_ZSTD,
	DAT_ZLIB
};

struct dat_input {
	int fd;
	uint64_t base, size; /* where the trace starts in fd, and its length */
	bool big_endian;
	enum dat_compression compression;
	bool damaged;
	struct problem damage;
	ZSTD_DCtx *zstd;
	void *packed;
	size_t packed_room;
};

/* A range of the file, or of an unpacked section. After one read fails, all give zeros. */
struct dat_cursor {
	struct dat_input *input;
	uint8_t *memory; /* NULL for the file */
	uint64_t at, end;
	bool failed;
	bool overran; /* it failed by asking for more than there is */
};

void dat_input_exit(struct dat_input *input);
/* Notes damage. Only the first description is kept. Returns -EBADMSG. */
int dat_input_damage(struct dat_input *input, const char *format, ...) PRINTF_LIKE(2);
/* Notes that @what is damaged at @offset or, with @cut, that the file ends inside it. */
int dat_input_broken(struct dat_input *input, const char *what, uint64_t offset, bool cut);
bool dat_input_read(struct dat_input *input, uint64_t offset, void *to, size_t size);
/* True if the @packed_size bytes at @offset unpack to exactly @size. */
bool dat_input_unpack(struct dat_input *input, uint64_t offset, size_t packed_size, void *to,
		      size_t size);

/* From @offset to the end of the file. */
struct dat_cursor dat_cursor_at(struct dat_input *input, uint64_t offset);
/* Moves past @size bytes, and returns a cursor over them. */
struct dat_cursor dat_cursor_take(struct dat_cursor *cursor, uint64_t size);
uint64_t dat_cursor_number(struct dat_cursor *cursor, size_t size);
/* Moves past a terminated string, which fails if it needs more than @room. */
void dat_cursor_string(struct dat_cursor *cursor, char *to, size_t room);
/* Moves past @size bytes, and says if they are @expected. */
bool dat_cursor_match(struct dat_cursor *cursor, const char *expected, size_t size);
/* Moves past @size bytes, and returns them terminated, for the caller to free; or NULL. */
char *dat_cursor_text(struct dat_cursor *cursor, uint64_t size);
