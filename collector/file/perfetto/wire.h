/* Reads Protocol Buffers' wire format from memory, without trusting it. */
#pragma once

#include "collector/pages/bytes.h"

/* The bytes that are still to be read. Once something is malformed, nothing more is read. */
struct wire {
	const uint8_t *at, *end;
	bool malformed;
};

struct wire_field {
	uint32_t number;
	uint64_t value; /* of a varint, or the bits of a fixed-size number */
	struct wire bytes; /* empty unless it is a string, a message or a packed list */
};

static inline size_t wire_size(struct wire wire)
{
	return (size_t)(wire.end - wire.at);
}

static inline bool wire_fail(struct wire *wire)
{
	wire->at = wire->end;
	wire->malformed = true;
	return false;
}

static inline bool wire_varint(struct wire *wire, uint64_t *value)
{
	*value = 0;
	for (unsigned int shift = 0; shift < 64 && wire->at < wire->end; shift += 7) {
		*value |= (uint64_t)(*wire->at & 0x7f) << shift;
		if (*wire->at++ < 0x80)
			return true;
	}
	return wire_fail(wire);
}

/* Takes the next field of a message. False at its end, or if it is malformed. */
static inline bool wire_next(struct wire *wire, struct wire_field *field)
{
	enum {
		VARINT = 0,
		FIXED64 = 1,
		LENGTH = 2,
		FIXED32 = 5
	};
	uint64_t tag, size;

	if (wire->at == wire->end || !wire_varint(wire, &tag))
		return false;
	*field =
		(struct wire_field){ (uint32_t)(tag >> 3), .bytes = { wire->at, wire->at, false } };
	if (!field->number)
		return wire_fail(wire);
	if (tag % 8 == VARINT)
		return wire_varint(wire, &field->value);
	if (tag % 8 == FIXED64 || tag % 8 == FIXED32)
		size = tag % 8 == FIXED64 ? 8 : 4;
	else if (tag % 8 != LENGTH || !wire_varint(wire, &size))
		return wire_fail(wire);
	if (size > wire_size(*wire))
		return wire_fail(wire);
	if (tag % 8 == LENGTH)
		field->bytes = (struct wire){ wire->at, wire->at + size, false };
	else
		field->value = bytes_load(wire->at, (size_t)size, false);
	wire->at += size;
	return true;
}

/* The first field with that @number. If there is none, its number and value are 0. */
static inline struct wire_field wire_find(struct wire message, uint32_t number)
{
	struct wire_field field;

	while (wire_next(&message, &field))
		if (field.number == number)
			return field;
	return (struct wire_field){ .bytes = { message.end, message.end, false } };
}
