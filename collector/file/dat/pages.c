#include "collector/file/dat/pages.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/file/reader.h"
#include "shared/io/unpack.h"
#include "shared/memory.h"

/* How much of a plain file is read at a time: for one CPU, and for all. */
#define PLAIN_READ_MAX (64 * KIB)
#define PLAIN_READS_MAX (4 * MIB)

struct dat_stream {
	struct dat_extent extent;
	struct page_layout layout;
	bool compressed;
	struct dat_cursor cursor;
	uint32_t chunks_left;
	uint8_t *memory;
	size_t room, size, used;
	uint64_t memory_offset; /* where in the file it came from */
	uint64_t last_ns;
};

static void note_damage(struct dat_stream *stream, uint64_t offset, bool cut)
{
	char what[32];

	snprintf(what, sizeof(what), "CPU %u's data", stream->extent.cpu);
	dat_input_broken(stream->cursor.input, what, offset, cut);
}

static bool make_room(struct dat_pages *pages, struct dat_stream *stream, size_t size)
{
	if (size <= stream->room)
		return true;
	if (size > DAT_CHUNK_MAX || pages->held + size - stream->room > DAT_CHUNKS_MAX) {
		dat_input_damage(pages->index->input,
				 "CPU %u's data at byte %" PRIu64 " claims a chunk of %zu bytes, "
				 "past the limit of %zu MiB for one CPU or %zu MiB for all",
				 stream->extent.cpu, stream->memory_offset, size,
				 DAT_CHUNK_MAX / MIB, DAT_CHUNKS_MAX / MIB);
		return false;
	}
	free(stream->memory);
	stream->memory = memory_resize(NULL, size, 1);
	pages->held += size - stream->room;
	stream->room = size;
	return true;
}

static bool load_plain(struct dat_pages *pages, struct dat_stream *stream)
{
	size_t page = stream->layout.size,
	       share = MIN(PLAIN_READ_MAX, PLAIN_READS_MAX / pages->count);
	size_t size =
		(size_t)MIN(MAX(share, page), stream->cursor.end - stream->cursor.at) / page * page;
	struct dat_cursor part = dat_cursor_take(&stream->cursor, size);

	if (!size || !make_room(pages, stream, size) ||
	    !dat_input_read(part.input, part.at, stream->memory, size)) {
		stream->cursor.failed = true;
		return false;
	}
	stream->size = size;
	return true;
}

/*
 * Refuses a file that is compressed too well to be a real trace. Only the events in a page count,
 * since an idle guest's pages are mostly padding, which compresses to almost nothing.
 */
static bool is_within_ratio(struct dat_pages *pages)
{
	/* A crafted file can point many CPUs at the same chunks. */
	uint64_t packed = MIN(pages->bytes_read, pages->index->input->size);

	if (pages->event_bytes <= unpack_allowance(packed))
		return true;
	dat_input_damage(pages->index->input,
			 "the file's events unpack past the limit of %d times their size (if you "
			 "trust it, use 'trace-cmd convert --compression none' first)",
			 UNPACK_RATIO_MAX);
	return false;
}

/* A chunk that will not unpack is stepped over; one with an impossible length ends the stream. */
static bool load_chunk(struct dat_pages *pages, struct dat_stream *stream)
{
	uint64_t sizes = dat_cursor_number(&stream->cursor, 8); /* two numbers, in one read */
	size_t packed_size = (uint32_t)(stream->layout.big_endian ? sizes >> 32 : sizes);
	size_t size = (uint32_t)(stream->layout.big_endian ? sizes : sizes >> 32);
	struct dat_cursor packed = dat_cursor_take(&stream->cursor, packed_size);

	stream->chunks_left--;
	if (packed.failed || !packed_size || !size || size % stream->layout.size ||
	    !is_within_ratio(pages) || !make_room(pages, stream, size)) {
		stream->cursor.failed = true;
		return false;
	}
	if (!dat_input_unpack(packed.input, packed.at, packed_size, stream->memory, size))
		return false;
	stream->size = size;
	return true;
}

static bool has_more(const struct dat_stream *stream)
{
	uint64_t left = stream->cursor.end - stream->cursor.at;

	return !stream->cursor.failed && left > (stream->compressed ? DAT_CHUNK_COUNT_SIZE : 0);
}

/* The time of the page after the @skipped that come next; 0 if there is none, or it is packed. */
static uint64_t time_ahead(const struct dat_stream *stream, size_t skipped)
{
	size_t at = stream->used + skipped * stream->layout.size + stream->layout.time_offset;
	struct dat_cursor rest = stream->cursor;

	if (at < stream->size)
		return bytes_load(stream->memory + at, 8, stream->layout.big_endian);
	if (stream->compressed || rest.end - rest.at < (skipped + 1) * stream->layout.size)
		return 0;
	dat_cursor_take(&rest, at - stream->size);
	return dat_cursor_number(&rest, 8);
}

/* Is this page's time too late, rather than the next one's too early? */
static bool runs_ahead(const struct dat_stream *stream, struct page_walk walk)
{
	uint64_t start_ns = walk.time_ns, next_ns = time_ahead(stream, 0), third_ns;
	struct page_record record;

	/* Time can leap inside a page only at a time-extend entry, which busy pages lack. */
	if (excess(next_ns, start_ns) >> PAGE_DELTA_BITS) {
		while (page_walk_next(&walk, &record) > 0)
			continue;
		return excess(walk.time_ns, next_ns) > TRACE_BACKWARD_MAX_NS;
	}
	if (!next_ns || excess(start_ns, next_ns) <= TRACE_BACKWARD_MAX_NS)
		return false;
	if (stream->last_ns)
		return next_ns >= stream->last_ns;
	third_ns = time_ahead(stream, 1);
	return third_ns && third_ns < start_ns;
}

/* Pages have no checksum, but one that is blank or out of step with its neighbours is damaged. */
static bool is_in_step(struct dat_stream *stream, struct page_walk walk)
{
	if (walk.at == walk.end)
		return walk.time_ns || walk.after_loss;
	if (excess(stream->last_ns, walk.time_ns) > TRACE_BACKWARD_MAX_NS ||
	    runs_ahead(stream, walk))
		return false;
	stream->last_ns = walk.time_ns;
	return true;
}

static const void *after_last_page(struct dat_pages *pages, struct dat_stream *stream)
{
	struct page_builder builder;

	/* A recording that was not closed may count chunks that its table does not cover yet. */
	if (stream->chunks_left && !pages->index->unclosed) {
		note_damage(stream, stream->cursor.at, false);
		stream->extent.cut = true;
	}
	stream->chunks_left = 0;
	if (stream->extent.cut) {
		stream->extent.cut = false;
		return merge_unreadable;
	}
	if (!stream->extent.lost_after || !make_room(pages, stream, stream->layout.size))
		return NULL;
	page_builder_init(&builder, &stream->layout, stream->memory);
	page_mark_loss(&stream->layout, stream->memory, stream->extent.lost_after);
	stream->extent.lost_after = 0;
	return stream->memory;
}

static const void *next_page(void *context, unsigned int number)
{
	struct dat_pages *pages = context;
	struct dat_stream *stream = &pages->streams[number];
	struct page_walk walk;
	const uint8_t *page;

	if (stream->used == stream->size) {
		bool loaded;

		if (!has_more(stream))
			return after_last_page(pages, stream);
		stream->used = stream->size = 0;
		stream->memory_offset = stream->cursor.at;
		loaded = stream->compressed ? load_chunk(pages, stream) : load_plain(pages, stream);
		pages->bytes_read += stream->cursor.at - stream->memory_offset;
		if (!loaded) {
			note_damage(stream, stream->memory_offset, false);
			return merge_unreadable;
		}
	}
	page = stream->memory + stream->used;
	stream->used += stream->layout.size;
	if (!page_walk_init(&walk, &stream->layout, page)) {
		pages->event_bytes += (size_t)(walk.end - walk.at);
		if (is_in_step(stream, walk))
			return page;
	}
	note_damage(stream,
		    stream->memory_offset +
			    (stream->compressed ? 0 : (size_t)(page - stream->memory)),
		    false);
	return merge_unreadable;
}

static void add_stream(struct dat_pages *pages, const struct dat_extent *extent)
{
	const struct dat_buffer *buffer = &pages->index->buffers[extent->buffer];
	struct dat_stream *stream = &pages->streams[pages->count++];
	struct dat_cursor rest = dat_cursor_at(pages->index->input, extent->offset);

	stream->extent = *extent;
	stream->layout = *catalog_layout(pages->index->catalog);
	stream->layout.size = buffer->page_size;
	stream->compressed = buffer->compressed;
	stream->cursor = dat_cursor_take(&rest, extent->size);
	if (stream->compressed)
		stream->chunks_left =
			(uint32_t)dat_cursor_number(&stream->cursor, DAT_CHUNK_COUNT_SIZE);
	pages->bytes += stream->cursor.end - stream->cursor.at;
}

void dat_pages_init(struct dat_pages *pages, struct dat_index *index, const uint64_t *kinds)
{
	*pages = (struct dat_pages){ .index = index };
	pages->streams = memory_zeroed(index->extent_count, sizeof(*pages->streams));
	for (unsigned int i = 0; i < index->extent_count; i++)
		if (kinds[index->extents[i].buffer])
			add_stream(pages, &index->extents[i]);
	pages->merge =
		merge_new(index->catalog, pages->count, (struct page_source){ next_page, pages });
	for (unsigned int i = 0; i < pages->count; i++) {
		const struct dat_stream *stream = &pages->streams[i];

		merge_set_file_stream(pages->merge, i, stream->extent.cpu, stream->layout.size,
				      kinds[stream->extent.buffer]);
	}
}

void dat_pages_exit(struct dat_pages *pages)
{
	for (unsigned int i = 0; i < pages->count; i++)
		free(pages->streams[i].memory);
	free(pages->streams);
	merge_free(pages->merge);
}

size_t dat_pages_read(struct dat_pages *pages, struct event *events, size_t room)
{
	size_t count = merge_read(pages->merge, TIME_MAX_NS, events, room);
	const struct merge_counters *counters = merge_counters(pages->merge);

	if (counters->bad_pages || counters->bad_records)
		dat_input_damage(pages->index->input,
				 "the file is damaged in CPU %u's data, after the time %" PRIu64
				 ".%06" PRIu64,
				 pages->streams[counters->first_bad_stream].extent.cpu,
				 counters->first_bad_ns / NS_PER_S,
				 counters->first_bad_ns % NS_PER_S / NS_PER_US);
	return count;
}
