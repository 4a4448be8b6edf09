/* The parts of a version 7 trace.dat that describe its events, built in memory. */
#pragma once

#include "collector/events/catalog.h"
#include "collector/file/dat/format.h"

/* Growing bytes. The owner frees data. */
struct dat_bytes {
	uint8_t *data;
	size_t size;
	bool big_endian;
};

/* What the file says of one CPU. */
struct dat_cpu {
	uint64_t offset; /* of its chunk count */
	uint64_t size; /* of the chunks after that */
	uint64_t lost_after; /* events that could not be written, after the last chunk */
};

/* All that changes while a recording grows. */
struct dat_table {
	uint64_t section_at[DAT_IDS];
	const char *kernel_release;
	uint32_t page_size;
	unsigned int cpu_count;
	struct dat_cpu *cpus;
	bool whole;
};

/* Each of these appends. The file's header ends with the 8-byte offset of the options. */
void dat_put_file_header(struct dat_bytes *bytes, const struct page_layout *layout);
void dat_put_header_info(struct dat_bytes *bytes, const struct catalog *catalog);
void dat_put_formats(struct dat_bytes *bytes, const struct catalog *catalog);
/* Notes in @table where they are. */
void dat_put_empty_sections(struct dat_bytes *bytes, struct dat_table *table);
void dat_put_strings(struct dat_bytes *bytes);
/* A section that is padded to one size for any table with this many CPUs. */
void dat_put_options(struct dat_bytes *bytes, const struct dat_table *table);
/* The header of the section of compressed pages. It ends with the 8-byte size. */
void dat_put_data_header(struct dat_bytes *bytes, uint64_t size);
