#include "collector/file/dat/input.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "collector/pages/bytes.h"
#include "shared/memory.h"

void dat_input_exit(struct dat_input *input)
{
	ZSTD_freeDCtx(input->zstd);
	free(input->packed);
}

int dat_input_damage(struct dat_input *input, const char *format, ...)
{
	va_list args;

	if (input->damaged)
		return -EBADMSG;
	va_start(args, format);
	vsnprintf(input->damage.text, sizeof(input->damage.text), format, args);
	va_end(args);
	input->damaged = true;
	return -EBADMSG;
}

int dat_input_broken(struct dat_input *input, const char *what, uint64_t offset, bool cut)
{
	if (cut)
		return dat_input_damage(
			input, "the file is cut short at byte %" PRIu64 ", before the end of %s",
			input->size, what);
	return dat_input_damage(input, "the file is damaged at byte %" PRIu64 ", in %s", offset,
				what);
}

bool dat_input_read(struct dat_input *input, uint64_t offset, void *to, size_t size)
{
	if (size > excess(input->size, offset))
		return false;
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(input->fd, (char *)to + done, size - done,
				    (off_t)(input->base + offset + done));

		if (got > 0) {
			done += (size_t)got;
		} else if (!got || errno != EINTR) {
			dat_input_damage(input, "byte %" PRIu64 " of the file cannot be read: %s",
					 offset + done,
					 got ? strerror(errno) : "the file has shrunk");
			return false;
		}
	}
	return true;
}

bool dat_input_unpack(struct dat_input *input, uint64_t offset, size_t packed_size, void *to,
		      size_t size)
{
	uLongf unpacked = size;

	if (packed_size > excess(input->size, offset) || packed_size > 2 * size + KIB)
		return false;
	if (packed_size > input->packed_room) {
		input->packed = memory_resize(input->packed, packed_size, 1);
		input->packed_room = packed_size;
	}
	if (!dat_input_read(input, offset, input->packed, packed_size))
		return false;
	if (input->compression == DAT_ZLIB)
		return uncompress(to, &unpacked, input->packed, packed_size) == Z_OK &&
		       unpacked == size;
	if (!input->zstd)
		input->zstd = memory_check(ZSTD_createDCtx());
	return ZSTD_decompressDCtx(input->zstd, to, size, input->packed, packed_size) == size;
}

struct dat_cursor dat_cursor_at(struct dat_input *input, uint64_t offset)
{
	bool past = offset > input->size;

	return (struct dat_cursor){
		input, NULL, MIN(offset, input->size), input->size, past, past
	};
}

struct dat_cursor dat_cursor_take(struct dat_cursor *cursor, uint64_t size)
{
	struct dat_cursor part;

	if (!cursor->failed && size > cursor->end - cursor->at)
		cursor->failed = cursor->overran = true;
	part = *cursor;
	if (!cursor->failed)
		cursor->at += size;
	part.end = cursor->at;
	return part;
}

static bool copy_out(struct dat_cursor *cursor, void *to, size_t size)
{
	struct dat_cursor part = dat_cursor_take(cursor, size);

	if (part.failed)
		return false;
	if (part.memory)
		memcpy(to, part.memory + part.at, size);
	else
		cursor->failed = !dat_input_read(part.input, part.at, to, size);
	return !cursor->failed;
}

uint64_t dat_cursor_number(struct dat_cursor *cursor, size_t size)
{
	uint8_t bytes[8] = { 0 };

	return copy_out(cursor, bytes, size) ? bytes_load(bytes, size, cursor->input->big_endian) :
					       0;
}

void dat_cursor_string(struct dat_cursor *cursor, char *to, size_t room)
{
	struct dat_cursor ahead = *cursor;
	size_t size = (size_t)MIN(room, cursor->end - cursor->at);

	if (copy_out(&ahead, to, size) && memchr(to, '\0', size)) {
		cursor->at += strlen(to) + 1;
	} else {
		to[0] = '\0';
		cursor->overran |= !cursor->failed && size < room;
		cursor->failed = true;
	}
}

char *dat_cursor_text(struct dat_cursor *cursor, uint64_t size)
{
	char *text;

	cursor->failed |= size > DAT_SECTION_MAX;
	if (cursor->failed || size > cursor->end - cursor->at) {
		dat_cursor_take(cursor, size);
		return NULL;
	}
	text = memory_zeroed((size_t)size + 1, 1);
	if (copy_out(cursor, text, (size_t)size))
		return text;
	free(text);
	return NULL;
}

bool dat_cursor_match(struct dat_cursor *cursor, const char *expected, size_t size)
{
	char *text = dat_cursor_text(cursor, size);
	bool same = text && !memcmp(text, expected, size);

	free(text);
	return same;
}
