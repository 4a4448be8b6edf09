/* Writes Protocol Buffers' wire format into a buffer that grows to fit. To start, zero it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct protobuf {
	uint8_t *data;
	size_t size, room;
};

void protobuf_exit(struct protobuf *out);

void protobuf_uint(struct protobuf *out, uint32_t field, uint64_t value);
/* For int32 and int64 fields, which are not zigzag encoded. */
void protobuf_int(struct protobuf *out, uint32_t field, int64_t value);
void protobuf_double(struct protobuf *out, uint32_t field, double value);
void protobuf_string(struct protobuf *out, uint32_t field, const char *text);
/* Appends the fields in @from, and empties it. */
void protobuf_move(struct protobuf *out, struct protobuf *from);

/* Starts a nested message. Pass the result to protobuf_end(), innermost first. */
size_t protobuf_begin(struct protobuf *out, uint32_t field);
void protobuf_end(struct protobuf *out, size_t start);
