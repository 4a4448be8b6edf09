#include "collector/pages/kept_page.h"

#include <stdlib.h>

#include "shared/memory.h"

static struct kept_page *append(struct kept_pages *pages, const struct kept_page *header,
				const void *data)
{
	struct kept_page *kept = memory_resize(NULL, 1, sizeof(*kept) + header->size);

	*kept = *header;
	kept->next = NULL;
	memcpy(kept->data, data, header->size);
	*(pages->first ? &pages->last->next : &pages->first) = kept;
	pages->last = kept;
	pages->bytes += sizeof(*kept) + kept->size;
	return kept;
}

struct kept_page *kept_pages_add(struct kept_pages *pages, const struct page_layout *layout,
				 unsigned int stream, const void *page)
{
	size_t size = layout->size;
	struct page_walk walk;

	/* The count of lost events, if there is one, follows the data. */
	if (!page_walk_init(&walk, layout, page))
		size = MIN((size_t)(walk.end - (const uint8_t *)page) + sizeof(uint64_t), size);
	return append(pages, &(struct kept_page){ .stream = stream, .size = (uint32_t)size }, page);
}

void kept_pages_drop_first(struct kept_pages *pages)
{
	struct kept_page *kept = pages->first;

	pages->first = kept->next;
	pages->bytes -= sizeof(*kept) + kept->size;
	free(kept);
}

void kept_pages_clear(struct kept_pages *pages)
{
	while (pages->first)
		kept_pages_drop_first(pages);
}

void kept_pages_copy(struct kept_pages *into, const struct kept_pages *from)
{
	for (const struct kept_page *kept = from->first; kept; kept = kept->next)
		append(into, kept, kept->data);
}

uint64_t kept_page_last_ns(const struct kept_page *kept, const struct page_layout *layout)
{
	struct page_record record = { 0 };
	struct page_walk walk;

	if (!page_walk_init(&walk, layout, kept->data))
		while (page_walk_next(&walk, &record) > 0)
			continue;
	return record.time_ns;
}

void kept_page_expand(const struct kept_page *kept, const struct page_layout *layout, void *page)
{
	memcpy(page, kept->data, kept->size);
	memset((uint8_t *)page + kept->size, 0, layout->size - kept->size);
}
