/*
 * Pulls pages from one stream for each CPU, and gives their events in time order. Live pages and
 * those of a trace.dat take this same path.
 *
 * Equal times come out in stream order. A page that follows lost events yields a derived
 * EVENT_LOSS first, timed at the start of the span: that stream's last event, or the merge's last
 * if that is later (at the very start of a trace, the trace's first event).
 */
#pragma once

#include "collector/events/catalog.h"

struct merge;

struct page_source {
	/*
	 * The next page of @stream, valid until the next call for that stream; or NULL if it has
	 * none now. After a NULL the merge does not ask that stream again before merge_resume().
	 */
	const void *(*next)(void *context, unsigned int stream);
	void *context;
};

/* A source may give this in place of a page: here, some of the stream could not be read. */
extern const char merge_unreadable[];

struct merge_counters {
	uint64_t pages;
	uint64_t bad_pages; /* abandoned where they stopped making sense; each is an EVENT_LOSS */
	uint64_t bad_records; /* too short for their format or with an impossible value; skipped */
	uint64_t late_events; /* older than one already given, and given at that one's time */
	unsigned int first_bad_stream;
	uint64_t first_bad_ns;
	uint64_t lost_events; /* the sum of the counts that pages carried */
};

/* Stream n is CPU n. The catalog must outlive the merge, and may learn more events meanwhile. */
struct merge *merge_new(const struct catalog *catalog, unsigned int streams,
			struct page_source source);
void merge_free(struct merge *merge);

/*
 * For files, before the first read. @stream is that of @cpu, has pages of @page_size, gives only
 * the @kinds (bit n for kind n), and ends for good: a loss at its end lasts until TIME_MAX_NS.
 */
void merge_set_file_stream(struct merge *merge, unsigned int stream, unsigned int cpu,
			   uint32_t page_size, uint64_t kinds);

/* Up to @room events no later than @watermark_ns; 0 when there are no more of those. */
size_t merge_read(struct merge *merge, uint64_t watermark_ns, struct event *events, size_t room);
/* Asks again for pages from the streams that had none. */
void merge_resume(struct merge *merge);
const struct merge_counters *merge_counters(const struct merge *merge);
