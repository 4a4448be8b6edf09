#include "collector/pages/merge.h"

#include <stdlib.h>

#include "collector/events/schema.h"
#include "shared/memory.h"

/* The next time of a stream that has no event: later than any real time. */
#define NO_EVENT_NS TIME_MAX_NS

const char merge_unreadable[1];

struct page_stream {
	struct page_walk walk;
	struct page_record record; /* the next one, if has_record */
	uint64_t last_ns, lost;
	uint64_t kinds;
	uint16_t cpu;
	bool has_record, has_loss, in_file;
	struct page_layout layout;
};

struct node {
	uint64_t time_ns;
	size_t stream;
};

struct merge {
	const struct catalog *catalog;
	struct page_source source;
	struct page_stream *streams;
	/* A tournament tree: node n is the earlier of 2n and 2n + 1. Stream s is leaves + s. */
	struct node *tree;
	size_t count, leaves;
	uint64_t last_ns;
	bool started, resumed;
	struct merge_counters counters;
};

struct merge *merge_new(const struct catalog *catalog, unsigned int streams,
			struct page_source source)
{
	struct merge *merge = memory_zeroed(1, sizeof(*merge));

	*merge = (struct merge){ catalog, source, .count = streams, .leaves = 1, .resumed = true };
	while (merge->leaves < streams)
		merge->leaves *= 2;
	merge->tree = memory_zeroed(2 * merge->leaves, sizeof(*merge->tree));
	for (size_t i = 0; i < 2 * merge->leaves; i++)
		merge->tree[i].time_ns = NO_EVENT_NS;
	merge->streams = memory_zeroed(streams, sizeof(*merge->streams));
	for (unsigned int i = 0; i < streams; i++) {
		merge->streams[i].layout = *catalog_layout(catalog);
		merge->streams[i].cpu = (uint16_t)MIN(i, CPUS_MAX - 1);
		merge->streams[i].kinds = UINT64_MAX;
	}
	return merge;
}

void merge_free(struct merge *merge)
{
	if (!merge)
		return;
	free(merge->streams);
	free(merge->tree);
	free(merge);
}

void merge_set_file_stream(struct merge *merge, unsigned int stream, unsigned int cpu,
			   uint32_t page_size, uint64_t kinds)
{
	merge->streams[stream].cpu = (uint16_t)MIN(cpu, CPUS_MAX - 1);
	merge->streams[stream].layout.size = page_size;
	merge->streams[stream].kinds = kinds;
	merge->streams[stream].in_file = true;
}

static void count_damage(struct merge *merge, const struct page_stream *stream, uint64_t *counter)
{
	if (!merge->counters.bad_pages && !merge->counters.bad_records) {
		merge->counters.first_bad_stream = (unsigned int)(stream - merge->streams);
		merge->counters.first_bad_ns = stream->last_ns;
	}
	++*counter;
}

/* 1 with a record, 0 if the page has none, or -EBADMSG. */
static int open_page(struct merge *merge, struct page_stream *stream, const void *page)
{
	int error = page_walk_init(&stream->walk, &stream->layout, page);

	merge->counters.pages++;
	if (error)
		return error;
	stream->has_loss |= stream->walk.after_loss;
	stream->lost += stream->walk.lost;
	merge->counters.lost_events += stream->walk.lost;
	return page_walk_next(&stream->walk, &stream->record);
}

/* Finds the stream's next record, after its page has ended with @result. */
static void next_page(struct merge *merge, struct page_stream *stream, int result)
{
	while (result <= 0) {
		const void *page;

		if (result < 0) {
			count_damage(merge, stream, &merge->counters.bad_pages);
			stream->has_loss = true;
		}
		page = merge->source.next(merge->source.context,
					  (unsigned int)(stream - merge->streams));
		if (!page)
			break;
		stream->has_loss |= page == merge_unreadable;
		result = page == merge_unreadable ? 0 : open_page(merge, stream, page);
	}
	stream->has_record = result > 0;
}

static inline uint64_t next_time_ns(const struct merge *merge, const struct page_stream *stream)
{
	if (unlikely(stream->has_loss))
		return merge->last_ns;
	return stream->has_record ? stream->record.time_ns : NO_EVENT_NS;
}

/* Uses masks, not branches, because a CPU cannot predict which stream comes next. */
static inline void update_tree(struct merge *merge, size_t stream)
{
	uint64_t time_ns = next_time_ns(merge, &merge->streams[stream]);
	struct node *tree = merge->tree;
	size_t at = merge->leaves + stream;

	for (; at > 1; at /= 2) {
		struct node sibling = tree[at ^ 1];
		/* The sibling on the left wins a tie. */
		uint64_t sibling_wins = -(uint64_t)(sibling.time_ns < time_ns + (at & 1));

		tree[at] = (struct node){ time_ns, stream };
		time_ns = MIN(time_ns, sibling.time_ns);
		stream ^= (stream ^ sibling.stream) & (size_t)sibling_wins;
	}
	tree[1] = (struct node){ time_ns, stream };
}

static void refill(struct merge *merge)
{
	for (size_t i = 0; i < merge->count; i++) {
		if (merge->streams[i].has_record)
			continue;
		next_page(merge, &merge->streams[i], 0);
		update_tree(merge, i);
	}
	merge->resumed = false;
}

/* A loss before any event has no time of its own, so it waits for the first event's. */
static bool start(struct merge *merge, uint64_t watermark_ns)
{
	uint64_t first_ns = NO_EVENT_NS;

	for (size_t i = 0; i < merge->count; i++)
		if (merge->streams[i].has_record)
			first_ns = MIN(first_ns, merge->streams[i].record.time_ns);
	if (first_ns > watermark_ns)
		return false;
	merge->last_ns = first_ns;
	merge->started = true;
	return true;
}

static void take_loss(struct merge *merge, size_t index, struct event *event)
{
	struct page_stream *stream = &merge->streams[index];
	uint64_t until_ns = stream->in_file ? TIME_MAX_NS : merge->last_ns;

	if (stream->has_record)
		until_ns = MAX(stream->record.time_ns, merge->last_ns);
	schema_begin(event, EVENT_LOSS, 0);
	event->time_ns = merge->last_ns;
	event->cpu = stream->cpu;
	event->derived = true;
	event->span.until_ns = until_ns;
	event->span.lost = stream->lost;
	stream->has_loss = false;
	stream->lost = 0;
	update_tree(merge, index);
}

/* The earliest time among the other streams. */
static uint64_t others_time_ns(const struct merge *merge, size_t stream)
{
	uint64_t time_ns = NO_EVENT_NS;

	for (size_t at = merge->leaves + stream; at > 1; at /= 2)
		time_ns = MIN(time_ns, merge->tree[at ^ 1].time_ns);
	return time_ns;
}

/* Takes the stream's next record, and any more of its page that are earlier than @before_ns. */
static inline struct event *take_records(struct merge *merge, size_t index, uint64_t before_ns,
					 struct event *event, const struct event *end)
{
	struct page_stream *stream = &merge->streams[index];
	bool more;
	int result;

	do {
		struct page_record record = stream->record;

		result = page_walk_next(&stream->walk, &stream->record);
		more = result > 0 && stream->record.time_ns < before_ns && event + 1 < end;
		stream->last_ns = record.time_ns;
		if (unlikely(record.time_ns < merge->last_ns))
			merge->counters.late_events++;
		else
			merge->last_ns = record.time_ns;
		/* With many CPUs, the next record is rarely in the cache: ask before decoding. */
		if (!more && result > 0) {
			__builtin_prefetch(stream->walk.at + 64);
			update_tree(merge, index);
			__builtin_prefetch(merge->streams[merge->tree[1].stream].record.data);
		}
		if (catalog_decode(merge->catalog, &record, event)) {
			event->time_ns = merge->last_ns;
			event->cpu = stream->cpu;
			event += stream->kinds >> event->kind & 1;
		} else {
			count_damage(merge, stream, &merge->counters.bad_records);
		}
	} while (more);
	if (unlikely(result <= 0)) {
		next_page(merge, stream, result);
		update_tree(merge, index);
	}
	return event;
}

size_t merge_read(struct merge *merge, uint64_t watermark_ns, struct event *events, size_t room)
{
	struct event *event = events;
	size_t previous = SIZE_MAX;

	watermark_ns = MIN(watermark_ns, NO_EVENT_NS - 1);
	if (merge->resumed)
		refill(merge);
	if ((!merge->started && !start(merge, watermark_ns)) || merge->last_ns > watermark_ns)
		return 0;
	while (event < events + room && merge->tree[1].time_ns <= watermark_ns) {
		size_t index = merge->tree[1].stream;
		/* A stream that wins twice is likely to go on, so skip the tree meanwhile. */
		uint64_t before_ns =
			index == previous ? MIN(others_time_ns(merge, index), watermark_ns) : 0;

		if (unlikely(merge->streams[index].has_loss))
			take_loss(merge, index, event++);
		else
			event = take_records(merge, index, before_ns, event, events + room);
		previous = index;
	}
	return (size_t)(event - events);
}

void merge_resume(struct merge *merge)
{
	merge->resumed = true;
}

const struct merge_counters *merge_counters(const struct merge *merge)
{
	return &merge->counters;
}
