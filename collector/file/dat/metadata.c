#include "collector/file/dat/metadata.h"

#include <inttypes.h>
#include <stdio.h>
#include <zstd.h>

#include "shared/memory.h"

#define OPTIONS_FIXED_ROOM 512
#define OPTIONS_CPU_ROOM 80

/* What collector/pages/page.c reads and writes. No reader parses it, but the format has its place.
 */
static const char header_event[] = "# compressed entry header\n"
				   "\ttype_len    :    5 bits\n"
				   "\ttime_delta  :   27 bits\n"
				   "\tarray       :   32 bits\n\n"
				   "\tpadding     : type == 29\n"
				   "\ttime_extend : type == 30\n"
				   "\ttime_stamp : type == 31\n"
				   "\tdata max type_len  == 28\n";

/* We have nothing to put in these, but trace-cmd's convert and split fail without them. */
static const struct {
	enum dat_id id;
	size_t count_size;
} empty_sections[] = {
	{ DAT_FTRACE_EVENTS, 4 }, { DAT_KALLSYMS, 4 }, { DAT_PRINTK, 4 }, { DAT_CMDLINES, 8 }
};

static uint8_t *put_zeros(struct dat_bytes *bytes, size_t size)
{
	/* Whole powers of two, so that most calls find the block large enough already. */
	size_t room = KIB;

	while (room < bytes->size + size)
		room *= 2;
	bytes->data = memory_resize(bytes->data, room, 1);
	bytes->size += size;
	return memset(bytes->data + bytes->size - size, 0, size);
}

static void put(struct dat_bytes *bytes, const void *data, size_t size)
{
	memcpy(put_zeros(bytes, size), data, size);
}

static void put_number(struct dat_bytes *bytes, size_t size, uint64_t value)
{
	bytes_store(put_zeros(bytes, size), size, bytes->big_endian, value);
}

static void put_string(struct dat_bytes *bytes, const char *text)
{
	put(bytes, text, strlen(text) + 1);
}

static void put_sized_text(struct dat_bytes *bytes, const char *text)
{
	put_number(bytes, 8, strlen(text));
	put(bytes, text, strlen(text));
}

/* Fills in the number of @width bytes just before @start with the size of what follows it. */
static void close_size(struct dat_bytes *bytes, size_t start, size_t width)
{
	bytes_store(bytes->data + start - width, width, bytes->big_endian, bytes->size - start);
}

static size_t open_section(struct dat_bytes *bytes, enum dat_id id, unsigned int flags,
			   uint64_t size)
{
	put_number(bytes, 2, id);
	put_number(bytes, 2, flags);
	put_number(bytes, 4, 0); /* its description: the first string */
	put_number(bytes, 8, size);
	return bytes->size;
}

void dat_put_file_header(struct dat_bytes *bytes, const struct page_layout *layout)
{
	put(bytes, DAT_MAGIC, DAT_MAGIC_SIZE);
	put_string(bytes, "7");
	put_number(bytes, 1, layout->big_endian);
	put_number(bytes, 1, layout->commit_size);
	put_number(bytes, 4, layout->size);
	put_string(bytes, "zstd");
	put_string(bytes, ZSTD_versionString());
	put_number(bytes, 8, 0);
}

void dat_put_header_info(struct dat_bytes *bytes, const struct catalog *catalog)
{
	size_t start = open_section(bytes, DAT_HEADER_INFO, 0, 0);

	put_string(bytes, "header_page");
	put_sized_text(bytes, catalog_header_page(catalog));
	put_string(bytes, "header_event");
	put_sized_text(bytes, header_event);
	close_size(bytes, start, 8);
}

/* Each event is listed as a system of its own, since a system's name may be repeated. */
void dat_put_formats(struct dat_bytes *bytes, const struct catalog *catalog)
{
	size_t start = open_section(bytes, DAT_EVENT_FORMATS, 0, 0), count = 0;

	while (catalog_format(catalog, count))
		count++;
	put_number(bytes, 4, count);
	for (size_t i = 0; i < count; i++) {
		put_string(bytes, catalog_format(catalog, i)->system);
		put_number(bytes, 4, 1);
		put_sized_text(bytes, catalog_format(catalog, i)->text);
	}
	close_size(bytes, start, 8);
}

void dat_put_empty_sections(struct dat_bytes *bytes, struct dat_table *table)
{
	for (size_t i = 0; i < ARRAY_SIZE(empty_sections); i++) {
		table->section_at[empty_sections[i].id] = bytes->size;
		open_section(bytes, empty_sections[i].id, 0, empty_sections[i].count_size);
		put_zeros(bytes, empty_sections[i].count_size);
	}
}

void dat_put_strings(struct dat_bytes *bytes)
{
	size_t start = open_section(bytes, DAT_STRINGS, 0, 0);

	put_string(bytes, "vgpumon");
	close_size(bytes, start, 8);
}

void dat_put_data_header(struct dat_bytes *bytes, uint64_t size)
{
	open_section(bytes, DAT_BUFFER, DAT_SECTION_COMPRESSED, size);
}

static size_t open_option(struct dat_bytes *bytes, enum dat_id id, size_t size)
{
	put_number(bytes, 2, id);
	put_number(bytes, 4, size);
	return bytes->size;
}

static void put_number_option(struct dat_bytes *bytes, enum dat_id id, size_t size, uint64_t value)
{
	open_option(bytes, id, size);
	put_number(bytes, size, value);
}

static void put_text_option(struct dat_bytes *bytes, enum dat_id id, const char *text)
{
	open_option(bytes, id, strlen(text) + 1);
	put_string(bytes, text);
}

/* Lists CPUs with no data too: trace-cmd 3.1 loses CPU 0 when it converts a table with gaps. */
static void put_buffer_option(struct dat_bytes *bytes, const struct dat_table *table)
{
	size_t start = open_option(bytes, DAT_BUFFER, 0);

	put_number(bytes, 8, table->section_at[DAT_BUFFER]);
	put_string(bytes, "");
	put_string(bytes, "mono");
	put_number(bytes, 4, table->page_size);
	put_number(bytes, 4, table->cpu_count);
	for (unsigned int cpu = 0; cpu < table->cpu_count; cpu++) {
		put_number(bytes, 4, cpu);
		put_number(bytes, 8, table->cpus[cpu].offset);
		put_number(bytes, 8, table->cpus[cpu].size);
	}
	close_size(bytes, start, 4);
}

void dat_put_options(struct dat_bytes *bytes, const struct dat_table *table)
{
	size_t size = OPTIONS_FIXED_ROOM + (size_t)OPTIONS_CPU_ROOM * table->cpu_count;
	size_t start = open_section(bytes, DAT_OPTIONS, 0, size);
	char text[128];

	snprintf(text, sizeof(text), DAT_OURS VGPUMON_VERSION "%s",
		 table->whole ? DAT_OURS_WHOLE : DAT_OURS_OPEN);
	put_text_option(bytes, DAT_VERSION, text);
	snprintf(text, sizeof(text), "Linux (none) %.79s unknown", table->kernel_release);
	put_text_option(bytes, DAT_UNAME, text);
	put_text_option(bytes, DAT_TRACECLOCK, "[mono]\n");
	for (enum dat_id id = DAT_HEADER_INFO; id <= DAT_CMDLINES; id++)
		put_number_option(bytes, id, 8, table->section_at[id]);
	put_number_option(bytes, DAT_CPUCOUNT, 4, table->cpu_count);
	for (unsigned int cpu = 0; cpu < table->cpu_count; cpu++) {
		if (!table->cpus[cpu].lost_after)
			continue;
		snprintf(text, sizeof(text), "CPU: %u\ndropped events: %" PRIu64 "\n", cpu,
			 table->cpus[cpu].lost_after);
		put_text_option(bytes, DAT_CPUSTAT, text);
	}
	put_buffer_option(bytes, table);
	put_number_option(bytes, DAT_OPTIONS, 8, 0);
	put_zeros(bytes, start + size - bytes->size);
}
