#include "tests/unit/dat_maker.h"

#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "shared/memory.h"

static size_t put(struct made_dat *dat, const void *data, size_t size)
{
	dat->bytes = memory_resize(dat->bytes, dat->size + size, 1);
	if (data)
		memcpy(dat->bytes + dat->size, data, size);
	else
		memset(dat->bytes + dat->size, 0, size);
	dat->size += size;
	return dat->size - size;
}

static void patch(struct made_dat *dat, size_t at, size_t size, uint64_t value)
{
	bytes_store(dat->bytes + at, size, dat->kernel->big_endian, value);
}

static size_t put_number(struct made_dat *dat, size_t size, uint64_t value)
{
	size_t at = put(dat, NULL, size);

	patch(dat, at, size, value);
	return at;
}

static void put_string(struct made_dat *dat, const char *text)
{
	put(dat, text, strlen(text) + 1);
}

static void put_text(struct made_dat *dat, size_t width, const char *text)
{
	put_number(dat, width, strlen(text));
	put(dat, text, strlen(text));
}

static void put_option(struct made_dat *dat, unsigned int id, const char *text)
{
	put_number(dat, 2, id);
	put_number(dat, 4, strlen(text) + 1);
	put_string(dat, text);
}

static size_t put_number_option(struct made_dat *dat, unsigned int id, size_t size, uint64_t value)
{
	put_number(dat, 2, id);
	put_number(dat, 4, size);
	return put_number(dat, size, value);
}

static bool is_compressed(const struct made_dat *dat)
{
	return strcmp(dat->compression, "none") != 0;
}

/* Replaces all from @start on with its two sizes and its compressed form. */
static void compress_from(struct made_dat *dat, size_t start)
{
	size_t size = dat->size - start;
	uLongf packed_size = 2 * size + KIB;
	uint8_t *packed = memory_zeroed(packed_size, 1);

	if (!strcmp(dat->compression, "zlib"))
		compress(packed, &packed_size, dat->bytes + start, size);
	else
		packed_size = ZSTD_compress(packed, packed_size, dat->bytes + start, size, 1);
	dat->size = start;
	put_number(dat, 4, packed_size);
	put_number(dat, 4, size);
	put(dat, packed, packed_size);
	free(packed);
}

static void put_header_info(struct made_dat *dat)
{
	char *text = made_header_page(dat->kernel);

	put_string(dat, "header_page");
	put_text(dat, 8, text);
	put_string(dat, "header_event");
	put_text(dat, 8, "# compressed entry header\n");
	free(text);
}

static void put_formats(struct made_dat *dat)
{
	char *text = made_switch_format(dat->kernel, NULL);

	put_number(dat, 4, 1);
	put_string(dat, "sched");
	put_number(dat, 4, 2);
	put_text(dat, 8, text);
	put_text(dat, 8, made_waking_format);
	free(text);
}

static void put_cmdlines(struct made_dat *dat)
{
	put_text(dat, 8, "42 a name\n43 <...>\n");
}

static void put_common_options(struct made_dat *dat)
{
	put_option(dat, 5, "Linux host " MADE_RELEASE " x86_64");
	put_option(dat, 4, "");
	put_option(dat, 999, "unknown");
	put_option(dat, 8, "not a count of CPUs");
	put_option(dat, 3, "x");
	for (size_t i = 0; dat->statistics[i]; i++)
		put_option(dat, 2, dat->statistics[i]);
}

/* Returns the size as trace-cmd gives it, which leaves out the chunk count. */
static size_t put_cpu(struct made_dat *dat, const struct made_stream *stream, size_t cpu)
{
	size_t page = dat->kernel->page_size, start;

	put(dat, NULL, roundup(dat->size, page) - dat->size);
	dat->cpu_at[cpu] = dat->size;
	if (stream->count && is_compressed(dat))
		put_number(dat, 4, stream->count);
	start = dat->size;
	for (size_t i = 0; i < stream->count; i++) {
		size_t at = put(dat, stream->pages + i * page, page);

		if (is_compressed(dat))
			compress_from(dat, at);
	}
	return dat->size - start;
}

static void put_v6_instance(struct made_dat *dat, const struct made_instance *instance)
{
	char clocks[64];
	size_t table;

	put_string(dat, "flyrecord");
	table = put(dat, NULL, (size_t)16 * MADE_CPUS);
	snprintf(clocks, sizeof(clocks), "local [%s] global\n", instance->clock);
	put_text(dat, 8, clocks);
	for (size_t cpu = 0; cpu < MADE_CPUS; cpu++) {
		size_t size = put_cpu(dat, &instance->cpus[cpu], cpu);

		patch(dat, table + 16 * cpu, 8, dat->cpu_at[cpu]);
		patch(dat, table + 16 * cpu + 8, 8, size);
	}
}

static void put_v6(struct made_dat *dat)
{
	size_t pointers[ARRAY_SIZE(dat->instances)] = { 0 };

	put_header_info(dat);
	put_number(dat, 4, 0);
	put_formats(dat);
	put_text(dat, 4, "ffffffff81000000 T _text\n");
	put_text(dat, 4, "");
	put_cmdlines(dat);
	put_number(dat, 4, MADE_CPUS);
	put_string(dat, "options  ");
	put_common_options(dat);
	for (size_t i = 1; i < dat->instance_count; i++) {
		put_number(dat, 2, 3);
		put_number(dat, 4, 8 + strlen(dat->instances[i].name) + 1);
		pointers[i] = put_number(dat, 8, 0);
		put_string(dat, dat->instances[i].name);
	}
	put_number(dat, 2, 0);
	for (size_t i = 0; i < dat->instance_count; i++) {
		if (i)
			patch(dat, pointers[i], 8, dat->size);
		put_v6_instance(dat, &dat->instances[i]);
	}
}

static size_t open_section(struct made_dat *dat, unsigned int id, bool compressed)
{
	size_t at = put_number(dat, 2, id);

	put_number(dat, 2, compressed);
	put(dat, NULL, 12);
	return at;
}

static void close_section(struct made_dat *dat, size_t at)
{
	patch(dat, at + 8, 8, dat->size - at - 16);
}

static size_t put_section(struct made_dat *dat, unsigned int id, void (*fill)(struct made_dat *))
{
	size_t at = open_section(dat, id, is_compressed(dat));

	fill(dat);
	if (is_compressed(dat))
		compress_from(dat, at + 16);
	close_section(dat, at);
	return at;
}

/* Its data, and then a list of options with its table. Returns that list's pointer to the next. */
static size_t put_v7_instance(struct made_dat *dat, const struct made_instance *instance,
			      size_t pointer)
{
	size_t data = open_section(dat, 3, is_compressed(dat)), sizes[MADE_CPUS], count = 0;
	size_t options, length;

	for (size_t cpu = 0; cpu < MADE_CPUS; cpu++) {
		sizes[cpu] = put_cpu(dat, &instance->cpus[cpu], cpu);
		count += sizes[cpu] > 0;
	}
	close_section(dat, data);
	options = open_section(dat, 0, false);
	patch(dat, pointer, 8, options);
	put_number(dat, 2, 3);
	length = put_number(dat, 4, 0);
	put_number(dat, 8, data);
	put_string(dat, instance->name);
	put_string(dat, instance->clock);
	put_number(dat, 4,
		   count || !dat->empty_page_size ? dat->kernel->page_size : dat->empty_page_size);
	put_number(dat, 4, count);
	for (size_t cpu = 0; cpu < MADE_CPUS; cpu++) {
		if (!sizes[cpu])
			continue;
		put_number(dat, 4, cpu);
		put_number(dat, 8, dat->cpu_at[cpu]);
		put_number(dat, 8, sizes[cpu]);
	}
	patch(dat, length, 4, dat->size - length - 4);
	pointer = put_number_option(dat, 0, 8, 0);
	close_section(dat, options);
	return pointer;
}

static void put_v7(struct made_dat *dat)
{
	size_t pointer, header_info, formats, cmdlines, options;

	put_string(dat, dat->compression);
	put_string(dat, "1.0");
	pointer = put_number(dat, 8, 0);
	header_info = put_section(dat, 16, put_header_info);
	formats = put_section(dat, 18, put_formats);
	cmdlines = put_section(dat, 21, put_cmdlines);
	options = open_section(dat, 0, false);
	patch(dat, pointer, 8, options);
	put_number_option(dat, 16, 8, header_info);
	put_number_option(dat, 18, 8, formats);
	put_number_option(dat, 21, 8, cmdlines);
	put_number_option(dat, 8, 4, MADE_CPUS);
	put_common_options(dat);
	pointer = put_number_option(dat, 0, 8, 0);
	close_section(dat, options);
	for (size_t i = 0; i < dat->instance_count; i++)
		pointer = put_v7_instance(dat, &dat->instances[i], pointer);
}

void made_dat_build(struct made_dat *dat)
{
	put(dat, "\027\010Dtracing", 10);
	put_string(dat, dat->version == 6 ? "6" : "7");
	put_number(dat, 1, dat->kernel->big_endian);
	put_number(dat, 1, 8);
	put_number(dat, 4, dat->kernel->page_size);
	if (dat->version == 6)
		put_v6(dat);
	else
		put_v7(dat);
}

void made_dat_free(struct made_dat *dat)
{
	for (size_t i = 0; i < dat->instance_count; i++)
		for (size_t cpu = 0; cpu < MADE_CPUS; cpu++)
			free(dat->instances[i].cpus[cpu].pages);
	free(dat->bytes);
}
