/* Units of time and size, and small general macros. */
#pragma once

#include <stdint.h>
#include <sys/param.h> /* MIN, MAX */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

/* a - b, or 0 where b is the larger. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static inline uint64_t overlap_ns(uint64_t from_a, uint64_t until_a, uint64_t from_b,
				  uint64_t until_b)
{
	return excess(MIN(until_a, until_b), MAX(from_a, from_b));
}

/* In place of a count, size or duration that cannot be known. */
#define UNKNOWN UINT64_MAX
