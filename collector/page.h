/* The ring buffer's pages: walking one without trusting it, and building one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
/* 1 with a record, 0 at the end, or -EBADMSG. */
int page_walk_next(struct page_walk *walk, struct page_record *record);

/* Says in @page's header that @lost more events (0: some) went before it; the count if it fits. */
void page_mark_loss(const struct page_layout *layout, void *page, uint64_t lost);

/* @page is the caller's, and is a valid page after each call. */
void page_builder_init(struct page_builder *builder, const struct page_layout *layout, void *page);
/* False if the page is full. Times must not fall. */
bool page_builder_add(struct page_builder *builder, uint64_t time_ns, const void *data,
		      size_t size);
