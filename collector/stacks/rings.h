/* A perf event on each CPU, which samples what runs there into a ring that overwrites itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "collector/stacks/sample.h"
#include "shared/util.h"

#define RINGS_BYTES_MAX (32 * MIB)

struct ring_shape {
	size_t bytes; /* without its control page; 0 if there are too many CPUs */
	uint32_t stack_bytes;
	uint64_t period_ns;
};

/* Starts zeroed, which is closed. */
struct rings {
	struct perf_event_mmap_page **pages;
	unsigned int count;
	size_t bytes;
};

/* A sample, or the moment at which a process ran another program. */
struct ring_record {
	uint64_t time_ns;
	int32_t pid, tid;
	bool is_exec;
	uint64_t pc; /* in user space, or 0 */

	const struct perf_event_mmap_page *ring;
	uint64_t at;
	size_t size;
};

/* Starts zeroed. */
struct ring_cursor {
	unsigned int ring;
	uint64_t at;
};

struct ring_shape rings_shape(unsigned int cpus, size_t page_size);
/* 0 if this kernel lets us sample, or -errno. */
int rings_check(void);
/* Samples the CPUs that are online now, until rings_close(). */
void rings_open(struct rings *rings);
void rings_close(struct rings *rings);

/* Gives each CPU's records since @from_ns, the newest first. False at the end. */
bool rings_next(const struct rings *rings, struct ring_cursor *cursor, uint64_t from_ns,
		struct ring_record *record);
/* False if the record has been overwritten meanwhile. */
bool rings_copy(const struct ring_record *record, struct sample *sample);
