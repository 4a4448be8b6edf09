#include "collector/file/dat/v6.h"

#include <inttypes.h>
#include <stdlib.h>

#include "collector/file/dat/options.h"

#define TAG_SIZE 10
#define CLOCK_TEXT_MAX KIB

struct instances {
	struct dat_buffer buffers[DAT_BUFFERS_MAX];
	uint64_t offsets[DAT_BUFFERS_MAX];
	unsigned int count;
};

static void skip_ftrace_formats(struct dat_index *index, struct dat_cursor *cursor)
{
	for (uint64_t left = dat_cursor_number(cursor, 4); left && !cursor->failed; left--)
		dat_cursor_take(cursor, dat_cursor_number(cursor, 8));
}

static void skip_table(struct dat_index *index, struct dat_cursor *cursor)
{
	dat_cursor_take(cursor, dat_cursor_number(cursor, 4));
}

static bool take_tag(struct dat_cursor *cursor, const char *tag)
{
	struct dat_cursor ahead = *cursor;

	if (!dat_cursor_match(&ahead, tag, TAG_SIZE))
		return false;
	*cursor = ahead;
	return true;
}

static void read_instance(struct dat_index *index, struct dat_cursor *option,
			  struct instances *found)
{
	struct dat_buffer buffer = { .page_size = index->page_size };
	uint64_t offset = dat_cursor_number(option, 8);

	dat_cursor_string(option, buffer.name, sizeof(buffer.name));
	/* Some writers have used this id for data of their own. */
	if (option->failed || option->at != option->end ||
	    !dat_index_check_limit(index, found->count + 1, DAT_BUFFERS_MAX, "instances"))
		return;
	found->buffers[found->count] = buffer;
	found->offsets[found->count++] = offset;
}

static void read_options(struct dat_index *index, struct dat_cursor *cursor,
			 struct instances *found)
{
	unsigned int id;

	while ((id = (unsigned int)dat_cursor_number(cursor, 2))) {
		struct dat_cursor option = dat_cursor_take(cursor, dat_cursor_number(cursor, 4));

		if (id == DAT_BUFFER)
			read_instance(index, &option, found);
		else
			dat_options_read(index, id, &option);
	}
}

static void read_clock(struct dat_cursor *cursor, struct dat_buffer *buffer)
{
	uint64_t size = dat_cursor_number(cursor, 8);
	char *text = size <= CLOCK_TEXT_MAX ? dat_cursor_text(cursor, size) : NULL;

	if (text)
		dat_options_parse_clock(text, buffer->clock);
	free(text);
}

/* Returns how many bytes of the file the table accounts for, with itself and its padding. */
static uint64_t read_table(struct dat_index *index, struct dat_cursor cursor,
			   const struct dat_buffer *buffer, uint64_t cpus)
{
	uint64_t start = cursor.at, data = 0;
	bool cut = cursor.end - start < TAG_SIZE + 16 * cpus;

	if (cut || !take_tag(&cursor, "flyrecord")) {
		dat_input_broken(index->input, "its table of CPUs", start, cut);
		return 0;
	}
	if (!dat_index_add_buffer(index, buffer))
		return 0;
	for (unsigned int cpu = 0; cpu < cpus; cpu++) {
		struct dat_extent extent = { .cpu = cpu, .offset = dat_cursor_number(&cursor, 8) };

		extent.size = dat_cursor_number(&cursor, 8);
		data += extent.size;
		if (extent.size)
			dat_index_add_extent(index, extent);
	}
	if (index->has_clock_option)
		read_clock(&cursor, &index->buffers[index->buffer_count - 1]);
	return roundup(cursor.at, index->page_size) - start + data;
}

static bool read_descriptions(struct dat_index *index, struct dat_cursor *cursor)
{
	static const struct {
		void (*read)(struct dat_index *index, struct dat_cursor *cursor);
		const char *what;
	} parts[] = {
		{ dat_index_read_header_info, "its page layout" },
		{ skip_ftrace_formats, "its event formats" },
		{ dat_index_read_formats, "its event formats" },
		{ skip_table, "its kernel symbols" },
		{ skip_table, "its printk formats" },
		{ dat_index_read_cmdlines, "its task names" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		parts[i].read(index, cursor);
		if (cursor->failed) {
			dat_input_broken(index->input, parts[i].what, cursor->at, cursor->overran);
			return false;
		}
	}
	return true;
}

void dat_v6_read(struct dat_index *index, struct dat_cursor *cursor)
{
	struct dat_buffer top = { .page_size = index->page_size };
	struct instances found = { 0 };
	uint64_t cpus, left;

	if (!read_descriptions(index, cursor))
		return;
	cpus = dat_cursor_number(cursor, 4);
	if (!dat_index_check_limit(index, cpus, CPUS_MAX, "CPUs"))
		return;
	if (take_tag(cursor, "options  "))
		read_options(index, cursor, &found);
	if (cursor->failed) {
		dat_input_broken(index->input, "its options", cursor->at, cursor->overran);
		return;
	}
	index->has_latency_text = take_tag(cursor, "latency  ");
	if (index->has_latency_text)
		return;
	left = excess(cursor->end - cursor->at, read_table(index, *cursor, &top, cpus));
	for (unsigned int i = 0; i < found.count; i++)
		left = excess(left, read_table(index, dat_cursor_at(index->input, found.offsets[i]),
					       &found.buffers[i], cpus));
	if (left >= index->page_size)
		dat_input_damage(index->input,
				 "the file is damaged near byte %" PRIu64
				 ", where its tables of CPUs leave out %" PRIu64 " bytes",
				 cursor->at, left);
}
