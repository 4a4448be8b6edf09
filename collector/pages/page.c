#include "collector/pages/page.h"

#include <errno.h>

enum entry_type {
	TYPE_LONG = 0, /* the next word is a length that includes itself */
	TYPE_PADDING = 29,
	TYPE_TIME_EXTEND = 30,
	TYPE_TIME_STAMP = 31,
};

#define COMMIT_LOST (UINT32_C(1) << 31)
#define COMMIT_LOST_STORED (UINT32_C(1) << 30)
#define COMMIT_LENGTH (COMMIT_LOST_STORED - 1)
/* What the two words of a time entry can hold. */
#define WIDE_TIME_LIMIT (UINT64_C(1) << (PAGE_DELTA_BITS + 32))

static uint32_t capacity(const struct page_layout *layout)
{
	return layout->size - layout->data_offset;
}

/* The kernel sign-extends COMMIT_LOST into the top half, which holds nothing else. */
static uint32_t load_commit(const struct page_layout *layout, const uint8_t *page)
{
	return (uint32_t)bytes_load(page + layout->commit_offset, layout->commit_size,
				    layout->big_endian);
}

static void store_commit(const struct page_layout *layout, uint8_t *page, uint32_t commit)
{
	bytes_store(page + layout->commit_offset, layout->commit_size, layout->big_endian, commit);
}

int page_walk_init(struct page_walk *walk, const struct page_layout *layout, const void *page)
{
	const uint8_t *bytes = page, *data = bytes + layout->data_offset;
	uint32_t commit = load_commit(layout, bytes), length = commit & COMMIT_LENGTH;
	bool stored = (commit & COMMIT_LOST) && (commit & COMMIT_LOST_STORED);
	uint64_t time_ns = bytes_load(bytes + layout->time_offset, 8, layout->big_endian);

	*walk = (struct page_walk){ .layout = layout, .at = data, .end = data };
	if (length + (stored ? layout->commit_size : 0) > capacity(layout) ||
	    time_ns >= TIME_MAX_NS)
		return -EBADMSG;
	walk->end += length;
	walk->time_ns = time_ns;
	walk->after_loss = commit & COMMIT_LOST;
	if (stored)
		walk->lost = bytes_load(walk->end, layout->commit_size, layout->big_endian);
	return 0;
}

/* A time stamp entry has no room for the clock's top bits, which the "tai" clock uses. */
static uint64_t widen_stamp(uint64_t stamp, uint64_t previous_ns)
{
	uint64_t top = previous_ns & ~(WIDE_TIME_LIMIT - 1);

	return top && top + stamp < previous_ns ? top + stamp + WIDE_TIME_LIMIT : top + stamp;
}

/* 1 if the entry was a record, 0 if it was something else, or -EBADMSG. */
static int take_entry(struct page_walk *walk, struct page_record *record)
{
	bool big_endian = walk->layout->big_endian;
	size_t left = (size_t)(walk->end - walk->at), header = 4;
	uint32_t word, type, second;
	uint64_t delta, size;

	if (left < 4)
		return -EBADMSG;
	word = (uint32_t)bytes_load(walk->at, 4, big_endian);
	type = page_entry_type(word, big_endian);
	delta = page_entry_delta(word, big_endian);
	if (type == TYPE_PADDING && !delta) {
		walk->at = walk->end;
		return 0;
	}
	if (left < 8)
		return -EBADMSG;
	second = (uint32_t)bytes_load(walk->at + 4, 4, big_endian);
	size = UINT64_C(4) * type;
	if (type >= TYPE_TIME_EXTEND) {
		delta += (uint64_t)second << PAGE_DELTA_BITS;
		size = 4;
	} else if (type == TYPE_LONG || type == TYPE_PADDING) {
		if (second < 4)
			return -EBADMSG;
		header = 8;
		size = roundup((uint64_t)second - 4, 4);
	}
	walk->time_ns =
		type == TYPE_TIME_STAMP ? widen_stamp(delta, walk->time_ns) : walk->time_ns + delta;
	if (size > left - header || walk->time_ns >= TIME_MAX_NS)
		return -EBADMSG;
	if (type < TYPE_PADDING)
		*record = (struct page_record){ walk->time_ns, walk->at + header, (uint32_t)size };
	walk->at += header + size;
	return type < TYPE_PADDING;
}

int page_walk_any(struct page_walk *walk, struct page_record *record)
{
	int result = 0;

	while (!result && walk->at < walk->end)
		result = take_entry(walk, record);
	if (result < 0)
		walk->at = walk->end;
	return result;
}

void page_wipe_unused(const struct page_layout *layout, void *page)
{
	uint8_t *bytes = page, *used = bytes + layout->data_offset;
	struct page_record record;
	struct page_walk walk;

	page_walk_init(&walk, layout, page);
	while (walk.at < walk.end) {
		const uint8_t *entry = walk.at;
		uint32_t word;

		if (take_entry(&walk, &record) < 0)
			break;
		word = (uint32_t)bytes_load(entry, 4, layout->big_endian);
		/* Padding is a discarded record; or, with no time, the rest of the page. */
		if (page_entry_type(word, layout->big_endian) == TYPE_PADDING) {
			size_t header = page_entry_delta(word, layout->big_endian) ? 8 : 4;

			memset(used + header, 0, (size_t)(walk.at - entry) - header);
		}
		used += walk.at - entry;
	}
	if (used == walk.end && walk.lost)
		used += layout->commit_size;
	memset(used, 0, layout->size - (size_t)(used - bytes));
}

void page_mark_loss(const struct page_layout *layout, void *page, uint64_t lost)
{
	uint64_t most = layout->commit_size == 8 ? UINT64_MAX : UINT32_MAX;
	uint8_t *bytes = page;
	uint32_t commit = load_commit(layout, bytes) & COMMIT_LENGTH, flags = COMMIT_LOST;
	struct page_walk walk;

	if (page_walk_init(&walk, layout, page))
		return;
	lost += walk.lost;
	if (lost && commit + layout->commit_size <= capacity(layout)) {
		bytes_store(bytes + layout->data_offset + commit, layout->commit_size,
			    layout->big_endian, MIN(lost, most));
		flags |= COMMIT_LOST_STORED;
	}
	store_commit(layout, bytes, commit | flags);
}

uint64_t page_count_as_lost(const struct page_layout *layout, const void *page, uint64_t *lost)
{
	struct page_record record;
	struct page_walk walk;
	uint64_t events = 0;

	if (page_walk_init(&walk, layout, page))
		return 0;
	while (page_walk_next(&walk, &record) > 0)
		events++;
	*lost += walk.lost + events;
	return events;
}

void page_builder_init(struct page_builder *builder, const struct page_layout *layout, void *page)
{
	*builder = (struct page_builder){ .layout = layout, .page = page };
	memset(page, 0, layout->size);
}

static void put_word(struct page_builder *builder, uint64_t word)
{
	const struct page_layout *layout = builder->layout;

	bytes_store(builder->page + layout->data_offset + builder->used, 4, layout->big_endian,
		    word);
	builder->used += 4;
}

static void put_entry(struct page_builder *builder, uint64_t type, uint64_t delta)
{
	delta &= (1U << PAGE_DELTA_BITS) - 1;
	put_word(builder, builder->layout->big_endian ? type << PAGE_DELTA_BITS | delta :
							delta << PAGE_TYPE_BITS | type);
}

bool page_builder_add(struct page_builder *builder, uint64_t time_ns, const void *data, size_t size)
{
	const struct page_layout *layout = builder->layout;
	uint64_t delta = builder->used ? excess(time_ns, builder->time_ns) : 0;
	size_t padded = roundup(size, 4);
	bool extend = delta >> PAGE_DELTA_BITS, is_long = !size || padded / 4 > PAGE_TYPE_SHORT_MAX;
	size_t need = (extend ? 8 : 0) + (is_long ? 8 : 4) + padded;

	if (need > capacity(layout) - builder->used || delta >= WIDE_TIME_LIMIT)
		return false;
	if (!builder->used) {
		bytes_store(builder->page + layout->time_offset, 8, layout->big_endian, time_ns);
		builder->time_ns = time_ns;
	}
	builder->time_ns += delta;
	if (extend) {
		put_entry(builder, TYPE_TIME_EXTEND, delta);
		put_word(builder, delta >> PAGE_DELTA_BITS);
	}
	put_entry(builder, is_long ? TYPE_LONG : padded / 4, extend ? 0 : delta);
	if (is_long)
		put_word(builder, padded + 4);
	memcpy(builder->page + layout->data_offset + builder->used, data, size);
	builder->used += (uint32_t)padded;
	store_commit(layout, builder->page, builder->used);
	return true;
}
