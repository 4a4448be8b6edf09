#include "tests/unit/trace_maker.h"

#include <stdio.h>
#include <stdlib.h>

#include "shared/memory.h"

const struct made_kernel made_kernels[5] = {
	{ 4096, 8, false }, { 4096, 4, false },	 { 4096, 8, true },
	{ 4096, 4, true },  { 16384, 8, false },
};

/* clang-format off */
const char made_waking_format[] = "name: sched_waking\nID: 301\n" MADE_COMMON
	MADE_FIELD("char comm[16]", 8, 16, 0)
	MADE_FIELD("pid_t pid", 24, 4, 1)
	MADE_FIELD("int prio", 28, 4, 1)
	MADE_FIELD("int target_cpu", 32, 4, 1)
	"\nprint fmt: \"pid=%d\", REC->pid\n";
/* clang-format on */

char *made_header_page(const struct made_kernel *kernel)
{
	unsigned int data = 8 + kernel->long_size;
	char *text;

	if (asprintf(&text,
		     "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		     "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
		     "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
		     "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:1;\n",
		     kernel->long_size, data, kernel->page_size - data) < 0)
		abort();
	return text;
}

char *made_switch_format(const struct made_kernel *kernel, const char *states)
{
	unsigned int next = 32 + kernel->long_size;
	char *text;

	if (asprintf(&text,
		     "name: sched_switch\nID: 300\n" MADE_COMMON
		     "\tfield:char prev_comm[TASK_COMM_LEN];\toffset:8;\tsize:16;\tsigned:0;\n"
		     "\tfield:pid_t prev_pid;\toffset:24;\tsize:4;\tsigned:1;\n"
		     "\tfield:int prev_prio;\toffset:28;\tsize:4;\tsigned:1;\n"
		     "\tfield:long prev_state;\toffset:32;\tsize:%u;\tsigned:1;\n"
		     "\tfield:char next_comm[16];\toffset:%u;\tsize:16;\tsigned:0;\n"
		     "\tfield:pid_t next_pid;\toffset:%u;\tsize:4;\tsigned:1;\n"
		     "\tfield:int next_prio;\toffset:%u;\tsize:4;\tsigned:1;\n"
		     "\nprint fmt: \"%%s\", __print_flags(REC->prev_state, \"|\", %s)\n",
		     kernel->long_size, next, next + 16, next + 20,
		     states ?
			     states :
			     "{ 0x01, \"S\" }, { 0x02, \"D\" }, { 0x04, \"T\" }, { 0x08, \"t\" }, "
			     "{ 0x10, \"X\" }, { 0x20, \"Z\" }, { 0x40, \"P\" }, { 0x80, \"I\" }") <
	    0)
		abort();
	return text;
}

struct catalog *made_catalog(const struct made_kernel *kernel)
{
	char *header = made_header_page(kernel), *format = made_switch_format(kernel, NULL);
	struct catalog *catalog;
	struct problem problem;

	if (catalog_new(&catalog, header, kernel->page_size, kernel->big_endian, &problem) ||
	    catalog_add(catalog, "sched", format, &problem) ||
	    catalog_add(catalog, "sched", made_waking_format, &problem)) {
		fprintf(stderr, "%s\n", problem.text);
		abort();
	}
	catalog_add_facts(catalog);
	free(header);
	free(format);
	return catalog;
}

size_t made_switch(const struct made_kernel *kernel, uint8_t record[64], int32_t tid,
		   uint32_t state)
{
	uint8_t *next = record + 32 + kernel->long_size;
	bool big = kernel->big_endian;

	memset(record, 0, 64);
	bytes_store(record, 2, big, MADE_SWITCH_ID);
	bytes_store(record + 4, 4, big, (uint32_t)tid);
	memcpy(record + 8, "prev", 5);
	bytes_store(record + 24, 4, big, (uint32_t)tid);
	bytes_store(record + 28, 4, big, 120);
	bytes_store(record + 32, kernel->long_size, big, state);
	memcpy(next, "next", 5);
	bytes_store(next + 16, 4, big, (uint32_t)tid + 1);
	bytes_store(next + 20, 4, big, UINT32_MAX);
	return 56 + kernel->long_size;
}

size_t made_waking(const struct made_kernel *kernel, uint8_t record[64], int32_t tid)
{
	bool big = kernel->big_endian;

	memset(record, 0, 64);
	bytes_store(record, 2, big, MADE_WAKING_ID);
	bytes_store(record + 4, 4, big, 7);
	memcpy(record + 8, "woken", 6);
	bytes_store(record + 24, 4, big, (uint32_t)tid);
	bytes_store(record + 28, 4, big, 100);
	bytes_store(record + 32, 4, big, 3);
	return 36;
}

uint8_t *made_stream_turn(struct made_stream *stream, const struct page_layout *layout)
{
	stream->pages = memory_resize(stream->pages, ++stream->count, layout->size);
	page_builder_init(&stream->builder, layout,
			  stream->pages + (stream->count - 1) * layout->size);
	return stream->builder.page;
}

void made_stream_add(struct made_stream *stream, const struct page_layout *layout, uint64_t time_ns,
		     const void *record, size_t size)
{
	if (stream->count && page_builder_add(&stream->builder, time_ns, record, size))
		return;
	made_stream_turn(stream, layout);
	if (!page_builder_add(&stream->builder, time_ns, record, size))
		abort();
}

uint32_t made_random(uint64_t *seed)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (uint32_t)(*seed >> 33);
}
