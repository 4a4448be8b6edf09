/* uthash and utlist, set up for keys that are whole 32-bit words with no padding. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "shared/memory.h"

static inline unsigned int hash_words(const void *key, size_t size)
{
	uint64_t hash = 0;

	for (size_t at = 0; at + sizeof(uint32_t) <= size; at += sizeof(uint32_t)) {
		uint32_t word;

		memcpy(&word, (const char *)key + at, sizeof(word));
		hash = (hash + word) * UINT64_C(0x9e3779b97f4a7c15);
	}
	return (unsigned int)(hash >> 32);
}

#define HASH_FUNCTION(key, size, hash) ((hash) = hash_words(key, size))
#define uthash_malloc(size) memory_zeroed(1, size)

#include <uthash.h>
#include <utlist.h>

/* uthash's default of ten items to a bucket costs many cache misses for each lookup. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 4U

/* Empties the table, and passes each item that it held to @release. */
#define HASH_RELEASE(head, release)                     \
	do {                                            \
		__typeof__(head) item_ = (head), next_; \
		HASH_CLEAR(hh, head);                   \
		for (; item_; item_ = next_) {          \
			next_ = item_->hh.next;         \
			release(item_);                 \
		}                                       \
	} while (0)
