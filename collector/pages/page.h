/* The ring buffer's pages: walking one without trusting it, and building one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "collector/pages/bytes.h"
#include "shared/event.h"
#include "shared/util.h"

#define PAGE_SIZE_MIN 256
#define PAGE_SIZE_MAX MIB

/* An entry opens with 5 bits of type and 27 of time. Types 1 to 28 are a length in words. */
#define PAGE_TYPE_BITS 5
#define PAGE_DELTA_BITS 27
#define PAGE_TYPE_SHORT_MAX 28

/* Where events/header_page puts things. */
struct page_layout {
	uint32_t size;
	uint32_t time_offset, commit_offset, commit_size, data_offset;
	bool big_endian;
};

struct page_record {
	uint64_t time_ns;
	const uint8_t *data; /* into the page */
	uint32_t size;
};

struct page_walk {
	const struct page_layout *layout;
	const uint8_t *at, *end;
	uint64_t time_ns;
	bool after_loss; /* events were lost just before this page */
	uint64_t lost; /* how many, or 0 if the page does not say */
};

struct page_builder {
	const struct page_layout *layout;
	uint8_t *page;
	uint32_t used;
	uint64_t time_ns;
};

/* 0, or -EBADMSG if the header cannot be right. */
int page_walk_init(struct page_walk *walk, const struct page_layout *layout, const void *page);
/* page_walk_next(), for every kind of entry. */
int page_walk_any(struct page_walk *walk, struct page_record *record);

static inline uint32_t page_entry_type(uint32_t word, bool big_endian)
{
	return big_endian ? word >> PAGE_DELTA_BITS : word & ((1U << PAGE_TYPE_BITS) - 1);
}

static inline uint32_t page_entry_delta(uint32_t word, bool big_endian)
{
	return big_endian ? word & ((1U << PAGE_DELTA_BITS) - 1) : word >> PAGE_TYPE_BITS;
}

/* 1 with a record, 0 at the end, or -EBADMSG. */
static inline int page_walk_next(struct page_walk *walk, struct page_record *record)
{
	const uint8_t *at = walk->at;
	uint32_t word, type;
	uint64_t time_ns;

	if (unlikely(walk->end - at < 4 + 4 * PAGE_TYPE_SHORT_MAX ||
		     walk->layout->big_endian != HOST_BIG_ENDIAN))
		return page_walk_any(walk, record);
	word = (uint32_t)bytes_load(at, 4, HOST_BIG_ENDIAN);
	type = page_entry_type(word, HOST_BIG_ENDIAN);
	time_ns = walk->time_ns + page_entry_delta(word, HOST_BIG_ENDIAN);
	if (unlikely(type - 1 >= PAGE_TYPE_SHORT_MAX || time_ns >= TIME_MAX_NS))
		return page_walk_any(walk, record);
	*record = (struct page_record){ time_ns, at + 4, 4 * type };
	walk->time_ns = time_ns;
	walk->at = at + 4 + record->size;
	return 1;
}

/* Zeroes discarded records, and all that follows the last entry or the first damaged one. */
void page_wipe_unused(const struct page_layout *layout, void *page);
/* Marks @page as following @lost more lost events (0 if unknown). Stores the count if it fits. */
void page_mark_loss(const struct page_layout *layout, void *page, uint64_t lost);
/* For a page that is being dropped: returns its event count, and adds all it loses to @lost. */
uint64_t page_count_as_lost(const struct page_layout *layout, const void *page, uint64_t *lost);

/* @page is the caller's, and is a valid page after each call. */
void page_builder_init(struct page_builder *builder, const struct page_layout *layout, void *page);
/* False if the page is full. Times must not fall. */
bool page_builder_add(struct page_builder *builder, uint64_t time_ns, const void *data,
		      size_t size);
