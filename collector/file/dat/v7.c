#include "collector/file/dat/v7.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/file/dat/options.h"
#include "shared/memory.h"

/* Far more than any writer makes, and few enough to end a loop quickly. */
#define OPTION_LISTS_MAX 256
#define SECTIONS_MAX 1024
#define CPU_ENTRY_SIZE 20

struct section {
	unsigned int id;
	bool compressed;
	uint64_t size;
	struct dat_cursor body; /* to the end of the file */
};

static struct section section_at(struct dat_input *input, uint64_t offset)
{
	struct section section = { .body = dat_cursor_at(input, offset) };

	section.id = (unsigned int)dat_cursor_number(&section.body, 2);
	section.compressed = dat_cursor_number(&section.body, 2) & DAT_SECTION_COMPRESSED;
	dat_cursor_take(&section.body, 4);
	section.size = dat_cursor_number(&section.body, 8);
	return section;
}

static struct dat_cursor unpack(struct dat_index *index, struct dat_cursor packed)
{
	uint64_t packed_size = dat_cursor_number(&packed, 4), size = dat_cursor_number(&packed, 4);
	struct dat_cursor plain = { .input = index->input, .end = size, .failed = true };

	if (packed.failed ||
	    !dat_index_check_limit(index, size, DAT_SECTION_MAX, "bytes in a section"))
		return plain;
	plain.memory = memory_zeroed((size_t)size, 1);
	plain.failed = !dat_input_unpack(index->input, packed.at, (size_t)packed_size, plain.memory,
					 (size_t)size);
	return plain;
}

/* False, with the damage noted, unless @read gets through the section. */
static bool read_section(struct dat_index *index, unsigned int id, const char *what,
			 void (*read)(struct dat_index *index, struct dat_cursor *cursor))
{
	uint64_t offset = index->sections[id];
	struct section section = section_at(index->input, offset);
	struct dat_cursor body = dat_cursor_take(&section.body, section.size);

	body.failed |= section.id != id;
	if (section.compressed && !body.failed)
		body = unpack(index, body);
	if (!body.failed)
		read(index, &body);
	free(body.memory);
	if (body.failed)
		dat_input_broken(index->input, what, offset, section.body.overran);
	return !body.failed;
}

static void read_buffer(struct dat_index *index, struct dat_cursor *option)
{
	struct section data = section_at(index->input, dat_cursor_number(option, 8));
	struct dat_buffer buffer = { .compressed = data.compressed };
	uint64_t count, listed;

	dat_cursor_string(option, buffer.name, sizeof(buffer.name));
	dat_cursor_string(option, buffer.clock, sizeof(buffer.clock));
	buffer.page_size = (uint32_t)dat_cursor_number(option, 4);
	listed = dat_cursor_number(option, 4);
	if (option->failed)
		return;
	count = (option->end - option->at) / CPU_ENTRY_SIZE;
	if (count != listed)
		dat_input_broken(index->input, "its table of CPUs", index->sections[DAT_OPTIONS],
				 false);
	if (count && (data.id != DAT_BUFFER || buffer.page_size < PAGE_SIZE_MIN)) {
		dat_input_broken(index->input, "its event data", data.body.at, data.body.overran);
		return;
	}
	/* A buffer with no data still needs a page, for the losses that its statistics show. */
	buffer.page_size = MAX(buffer.page_size, PAGE_SIZE_MIN);
	if (!dat_index_check_limit(index, buffer.page_size, PAGE_SIZE_MAX, "bytes in a page") ||
	    !dat_index_add_buffer(index, &buffer))
		return;
	while (count--) {
		struct dat_extent extent = { .cpu = (unsigned int)dat_cursor_number(option, 4) };

		extent.offset = dat_cursor_number(option, 8);
		extent.size = dat_cursor_number(option, 8);
		if (!extent.size)
			continue;
		if (buffer.compressed)
			extent.size = MIN(extent.size, INT64_MAX) + DAT_CHUNK_COUNT_SIZE;
		dat_index_add_extent(index, extent);
	}
}

static void read_options(struct dat_index *index, struct dat_cursor *cursor)
{
	unsigned int id;

	/* Lists may overlap or be compressed, so a small file can claim any amount of them. */
	index->option_bytes += cursor->end - cursor->at;
	cursor->failed = !dat_index_check_limit(index, index->option_bytes, DAT_SECTION_MAX,
						"bytes of options");
	do {
		struct dat_cursor option;

		id = (unsigned int)dat_cursor_number(cursor, 2);
		option = dat_cursor_take(cursor, dat_cursor_number(cursor, 4));
		if (id == DAT_OPTIONS) {
			index->sections[id] = dat_cursor_number(&option, 8);
			cursor->failed |= option.failed;
		} else if (id == DAT_BUFFER) {
			read_buffer(index, &option);
		} else if (id == DAT_BUFFER_TEXT) {
			index->has_latency_text = true;
		} else if (id >= DAT_HEADER_INFO && id <= DAT_CMDLINES) {
			if (option.end - option.at == 8)
				index->sections[id] = dat_cursor_number(&option, 8);
		} else {
			dat_options_read(index, id, &option);
		}
	} while (id != DAT_OPTIONS);
}

/* trace-cmd ends a file with strings, after the last options. They hold nothing that we need. */
static void check_ending(struct dat_index *index, uint64_t last_options)
{
	struct section section = section_at(index->input, last_options);
	uint64_t offset = dat_cursor_take(&section.body, section.size).end;

	section = section_at(index->input, offset);
	if (offset < index->input->size && (section.body.failed || section.id == DAT_STRINGS) &&
	    dat_cursor_take(&section.body, section.size).failed)
		dat_input_broken(index->input, "its last section", offset, true);
}

static void read_option_chain(struct dat_index *index)
{
	uint64_t seen[OPTION_LISTS_MAX];

	for (size_t count = 0; index->sections[DAT_OPTIONS]; count++) {
		if (!dat_index_check_limit(index, count + 1, OPTION_LISTS_MAX, "lists of options"))
			return;
		seen[count] = index->sections[DAT_OPTIONS];
		for (size_t i = 0; i < count; i++) {
			if (seen[i] == seen[count]) {
				dat_input_broken(index->input, "its options", seen[count - 1],
						 false);
				return;
			}
		}
		if (!read_section(index, DAT_OPTIONS, "its options", read_options))
			return;
		if (!index->sections[DAT_OPTIONS])
			check_ending(index, seen[count]);
	}
}

/* Where the CPU's data that starts at @cursor ends. Past the cursor's end, if it was cut. */
static uint64_t measure_chunks(struct dat_cursor cursor)
{
	for (uint64_t left = dat_cursor_number(&cursor, 4); left && !cursor.failed; left--) {
		uint64_t size = dat_cursor_number(&cursor, 4);

		cursor.failed |= !size;
		dat_cursor_take(&cursor, size + 4);
	}
	return cursor.failed ? cursor.end + 1 : cursor.at;
}

/* The same for plain pages, where only time going back shows that the next CPU has begun. */
static uint64_t measure_pages(struct dat_cursor cursor, const struct page_layout *layout)
{
	for (uint64_t last_ns = 0;;) {
		struct dat_cursor page = dat_cursor_take(&cursor, layout->size);
		uint64_t start = page.at, time_ns;

		dat_cursor_take(&page, layout->time_offset);
		time_ns = dat_cursor_number(&page, 8);
		if (page.failed)
			return cursor.end + 1;
		if (time_ns < last_ns)
			return start;
		last_ns = time_ns;
	}
}

/* CPUs are numbered in the order found, which is right unless one of them had no data. */
static void salvage_buffer(struct dat_index *index, struct section *section)
{
	struct dat_buffer buffer = { .page_size = index->page_size,
				     .compressed = section->compressed };
	struct dat_cursor data = section->body;
	bool cut = !section->size || section->size > data.end - data.at;
	unsigned int cpu = 0;

	if (!dat_index_add_buffer(index, &buffer))
		return;
	if (!cut)
		data.end = data.at + section->size;
	for (; (data.at = roundup(data.at, buffer.page_size)) < data.end; cpu++) {
		uint64_t end = buffer.compressed ?
				       measure_chunks(data) :
				       measure_pages(data, catalog_layout(index->catalog));
		struct dat_extent extent = { data.at, MIN(end, data.end) - data.at, .cpu = cpu,
					     .cut = end > data.end && (cut || buffer.compressed) };

		if (!dat_index_add_extent(index, extent))
			return;
		data.at = end;
	}
	for (; cut && cpu && cpu < index->cpus; cpu++)
		dat_index_add_extent(index, (struct dat_extent){ .cpu = cpu, .cut = true });
}

/*
 * trace-cmd writes its table of CPUs last, so a file that is cut has lost it. Sections lie end to
 * end, though, and each can be found by stepping over those before it.
 */
static void walk_sections(struct dat_index *index, uint64_t offset, bool for_data)
{
	for (size_t count = 0; count < SECTIONS_MAX; count++) {
		struct section section = section_at(index->input, offset);

		if (section.body.failed)
			return;
		if (for_data && section.id == DAT_BUFFER)
			salvage_buffer(index, &section);
		if (section.id >= DAT_HEADER_INFO && section.id < DAT_IDS &&
		    !index->sections[section.id])
			index->sections[section.id] = offset;
		if (!section.size || dat_cursor_take(&section.body, section.size).failed)
			return;
		offset = section.body.at;
	}
}

static bool read_compression(struct dat_index *index, struct dat_cursor *cursor)
{
	char name[64], version[64];

	dat_cursor_string(cursor, name, sizeof(name));
	dat_cursor_string(cursor, version, sizeof(version));
	index->sections[DAT_OPTIONS] = dat_cursor_number(cursor, 8);
	if (cursor->failed)
		return !dat_input_broken(index->input, "its header", cursor->at, cursor->overran);
	if (!strcmp(name, "zstd"))
		index->input->compression = DAT_ZSTD;
	else if (!strcmp(name, "zlib"))
		index->input->compression = DAT_ZLIB;
	else if (strcmp(name, "none") != 0)
		index->refusal = problem_set(
			&index->why_refused, -ENOTSUP,
			"this trace.dat is compressed with '%s', and vgpumon reads zstd and zlib; "
			"use 'trace-cmd convert --compression zstd'",
			name);
	return !index->refusal;
}

void dat_v7_read(struct dat_index *index, struct dat_cursor *cursor)
{
	if (!read_compression(index, cursor))
		return;
	read_option_chain(index);
	if (!index->buffer_count && !index->has_latency_text)
		dat_input_damage(index->input,
				 "the file has no table of CPUs, as when its writer is killed");
	if (index->input->damaged)
		walk_sections(index, cursor->at, false);
	if (!read_section(index, DAT_HEADER_INFO, "its page layout", dat_index_read_header_info))
		return;
	read_section(index, DAT_EVENT_FORMATS, "its event formats", dat_index_read_formats);
	if (index->sections[DAT_CMDLINES])
		read_section(index, DAT_CMDLINES, "its task names", dat_index_read_cmdlines);
	if (index->input->damaged && !index->extent_count && !index->ours)
		walk_sections(index, cursor->at, true);
}
