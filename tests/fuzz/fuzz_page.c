/* Ring buffer pages, through the merge and the decoder. The first byte picks the kernel. */
#include <stdlib.h>

#include "collector/pages/merge.h"
#include "shared/memory.h"
#include "tests/unit/trace_maker.h"

#define STREAMS 3

struct feed {
	const uint8_t *at, *end;
	uint8_t *pages[STREAMS];
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each page is a block of its own, so that a read past its end is caught. */
static const void *next_page(void *context, unsigned int stream)
{
	struct feed *feed = context;
	size_t size = MIN(PAGE_SIZE_MIN, (size_t)(feed->end - feed->at));

	free(feed->pages[stream]);
	feed->pages[stream] = size ? memcpy(memory_zeroed(PAGE_SIZE_MIN, 1), feed->at, size) : NULL;
	feed->at += size;
	return feed->pages[stream];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct catalog *catalogs[4];
	struct feed feed = { .at = data + !!size, .end = data + size };
	size_t kernel = size ? data[0] % ARRAY_SIZE(catalogs) : 0;
	uint64_t last_ns = 0;
	struct merge *merge;
	struct event event;

	if (!catalogs[kernel])
		catalogs[kernel] = made_catalog(
			&(struct made_kernel){ PAGE_SIZE_MIN, kernel & 1 ? 4 : 8, kernel & 2 });
	merge = merge_new(catalogs[kernel], STREAMS, (struct page_source){ next_page, &feed });
	while (merge_read(merge, UINT64_MAX, &event, 1)) {
		if (event.time_ns < last_ns || event.time_ns >= TIME_MAX_NS || event.cpu >= STREAMS)
			abort();
		last_ns = event.time_ns;
	}
	merge_free(merge);
	for (size_t i = 0; i < STREAMS; i++)
		free(feed.pages[i]);
	return 0;
}
