#include "shared/io/protobuf.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "shared/memory.h"
#include "shared/util.h"

#define VARINT_MAX_BYTES ((size_t)10)

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_LENGTH = 2
};

void protobuf_exit(struct protobuf *out)
{
	free(out->data);
	*out = (struct protobuf){ 0 };
}

static inline void reserve(struct protobuf *out, size_t size)
{
	if (unlikely(size > out->room - out->size)) {
		out->room = MAX(2 * out->room, out->size + size);
		out->data = memory_resize(out->data, out->room, 1);
	}
}

static inline size_t encode_varint(uint8_t *to, uint64_t value)
{
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		to[size++] = (uint8_t)(value | 0x80);
	to[size++] = (uint8_t)value;
	return size;
}

static inline void put_varint(struct protobuf *out, uint64_t value)
{
	out->size += encode_varint(out->data + out->size, value);
}

/* Leaves room for a varint and @payload bytes after it. */
static inline void put_tag(struct protobuf *out, uint32_t field, enum wire_type type,
			   size_t payload)
{
	reserve(out, 2 * VARINT_MAX_BYTES + payload);
	put_varint(out, (uint64_t)field << 3 | type);
}

static void put_bytes(struct protobuf *out, const void *data, size_t size)
{
	if (size)
		memcpy(out->data + out->size, data, size);
	out->size += size;
}

void protobuf_uint(struct protobuf *out, uint32_t field, uint64_t value)
{
	put_tag(out, field, WIRE_VARINT, 0);
	put_varint(out, value);
}

void protobuf_int(struct protobuf *out, uint32_t field, int64_t value)
{
	protobuf_uint(out, field, (uint64_t)value);
}

void protobuf_double(struct protobuf *out, uint32_t field, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	bits = htole64(bits);
	put_tag(out, field, WIRE_FIXED64, sizeof(bits));
	put_bytes(out, &bits, sizeof(bits));
}

void protobuf_string(struct protobuf *out, uint32_t field, const char *text)
{
	size_t size = strlen(text);

	put_tag(out, field, WIRE_LENGTH, size);
	put_varint(out, size);
	put_bytes(out, text, size);
}

void protobuf_move(struct protobuf *out, struct protobuf *from)
{
	reserve(out, from->size);
	put_bytes(out, from->data, from->size);
	from->size = 0;
}

/* Most messages are short, so this leaves one byte for the length. protobuf_end() can widen it. */
size_t protobuf_begin(struct protobuf *out, uint32_t field)
{
	put_tag(out, field, WIRE_LENGTH, 0);
	return ++out->size;
}

void protobuf_end(struct protobuf *out, size_t start)
{
	uint8_t length[VARINT_MAX_BYTES];
	size_t size = out->size - start, more;

	if (size < 0x80) {
		out->data[start - 1] = (uint8_t)size;
		return;
	}
	more = encode_varint(length, size) - 1;
	reserve(out, more);
	memmove(out->data + start + more, out->data + start, size);
	memcpy(out->data + start - 1, length, more + 1);
	out->size += more;
}
