/* vgpumon's trace of itself: timed spans and counters in one fixed ring. Any thread may write. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "shared/clock.h"

enum metatrace_tag {
	METATRACE_READER = 1 << 0,
	METATRACE_DECODE = 1 << 1,
	METATRACE_TRACKERS = 1 << 2,
	METATRACE_RULES = 1 << 3,
	METATRACE_OUTPUT = 1 << 4,
};

/* Id, name, tag, is it a counter. Ids appear in saved files: add at the end only. */
#define METATRACE_POINTS(X)                                       \
	X(READ_TICK, "read_tick", METATRACE_READER, false)        \
	X(CPU_BATCH, "cpu_batch", METATRACE_READER, false)        \
	X(PAGES_DRAINED, "pages_drained", METATRACE_READER, true) \
	X(MERGE, "merge", METATRACE_DECODE, false)                \
	X(TRACK, "track", METATRACE_TRACKERS, false)              \
	X(RULES, "rules", METATRACE_RULES, false)                 \
	X(SNAPSHOT, "snapshot_build", METATRACE_OUTPUT, false)    \
	X(WRITE, "snapshot_write", METATRACE_OUTPUT, false)

#define METATRACE_AS_ID(id, name, tag, counter) META_##id,
enum metatrace_id {
	METATRACE_POINTS(METATRACE_AS_ID) META_IDS
};

struct metatrace_point {
	const char *name;
	enum metatrace_tag tag;
	bool counter;
};

struct metatrace_record {
	uint64_t time_ns; /* CLOCK_MONOTONIC; a span's start */
	uint64_t value; /* a span's length in ns, or a counter's value */
	int32_t tid;
	uint32_t id;
};

/* Totals for one id. They include the records that the ring has overwritten. */
struct metatrace_total {
	uint64_t count, sum, max;
};

#define METATRACE_RING_SIZE 4096

extern const struct metatrace_point metatrace_points[META_IDS];
/* Bit n is set if id n is on. Written only by metatrace_enable(). */
extern uint32_t metatrace_enabled;
/* When metatrace_enable() was called. */
extern uint64_t metatrace_enabled_ns;

/* @tags is "all" or a list such as "reader,rules". Call before any thread starts. 0 or -EINVAL. */
int metatrace_enable(const char *tags);
const char *metatrace_tag_name(enum metatrace_tag tag);
void metatrace_write(enum metatrace_id id, uint64_t time_ns, uint64_t value);
/* Moves up to @room of the oldest records out of the ring. */
size_t metatrace_take(struct metatrace_record *records, size_t room);
/* Fills @totals, and returns how many records were overwritten before anyone took them. */
uint64_t metatrace_summary(struct metatrace_total totals[META_IDS]);

static inline bool metatrace_on(enum metatrace_id id)
{
	return unlikely(metatrace_enabled & (1U << id));
}

static inline uint64_t metatrace_begin(enum metatrace_id id)
{
	return metatrace_on(id) ? clock_now_ns() : 0;
}

static inline void metatrace_end(enum metatrace_id id, uint64_t begin_ns)
{
	if (unlikely(begin_ns))
		metatrace_write(id, begin_ns, clock_now_ns() - begin_ns);
}

static inline void metatrace_count(enum metatrace_id id, uint64_t value)
{
	if (metatrace_on(id))
		metatrace_write(id, clock_now_ns(), value);
}
