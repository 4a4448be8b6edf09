/* Copies of ring-buffer pages, without their unused ends, on their way to a recording. */
#pragma once

#include "collector/pages/page.h"

struct kept_page {
	struct kept_page *next;
	uint64_t kept_ns;
	uint32_t stream, size;
	uint8_t data[]; /* enough of the page to walk it */
};

/* A queue. Starts zeroed. */
struct kept_pages {
	struct kept_page *first, *last;
	size_t bytes;
};

struct kept_page *kept_pages_add(struct kept_pages *pages, const struct page_layout *layout,
				 unsigned int stream, const void *page);
void kept_pages_drop_first(struct kept_pages *pages);
void kept_pages_clear(struct kept_pages *pages);
/* Adds a copy of each of @from. */
void kept_pages_copy(struct kept_pages *into, const struct kept_pages *from);

/* The time of its last record, or 0. */
uint64_t kept_page_last_ns(const struct kept_page *kept, const struct page_layout *layout);
/* Fills the whole of @page. */
void kept_page_expand(const struct kept_page *kept, const struct page_layout *layout, void *page);
