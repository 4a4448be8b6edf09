/* Unaligned integers of 1, 2, 4 or 8 bytes, in a trace's byte order. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define HOST_BIG_ENDIAN (__BYTE_ORDER == __BIG_ENDIAN)

static inline bool bytes_is_integer_size(size_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static inline uint64_t bytes_load(const void *from, size_t size, bool big_endian)
{
	uint16_t u16;
	uint32_t u32;
	uint64_t u64;

	switch (size) {
	case 1:
		return *(const uint8_t *)from;
	case 2:
		memcpy(&u16, from, sizeof(u16));
		return big_endian ? be16toh(u16) : le16toh(u16);
	case 4:
		memcpy(&u32, from, sizeof(u32));
		return big_endian ? be32toh(u32) : le32toh(u32);
	default:
		memcpy(&u64, from, sizeof(u64));
		return big_endian ? be64toh(u64) : le64toh(u64);
	}
}

static inline void bytes_store(void *to, size_t size, bool big_endian, uint64_t value)
{
	value = big_endian ? htobe64(value << (64 - 8 * size)) : htole64(value);
	if (size == 4)
		memcpy(to, &value, 4); /* the usual size, as one instruction */
	else
		memcpy(to, &value, size);
}
