/* The last slices of one CPU, kept to tell who had it while a thread waited. */
#pragma once

#include "analyzer/trackers/sched/spans.h"

#define SLICES_MAX 64

/* All zeros is an empty one. */
struct slices {
	struct slice_entry {
		uint64_t start_ns;
		int32_t tid; /* 0: idle */
		uint32_t name_hash;
	} ring[SLICES_MAX];
	uint64_t count;
};

/* @tid has got the CPU. */
static inline void slices_add(struct slices *slices, uint64_t now_ns, int32_t tid,
			      const char name[TASK_NAME_SIZE])
{
	uint64_t words[2];

	memcpy(words, name, sizeof(words));
	slices->ring[slices->count++ % SLICES_MAX] = (struct slice_entry){
		now_ns, tid, (uint32_t)((words[0] ^ words[1]) * UINT64_C(0x9e3779b97f4a7c15) >> 32)
	};
}

/*
 * The task that had the CPU for most of the time from @since_ns to @now_ns, or a HOLDER_ value.
 * Tasks with one name, such as a build's compilers, count together, and the one with the longest
 * slice stands for them. Only the time that the ring still covers is looked at.
 */
int32_t slices_holder(const struct slices *slices, uint64_t since_ns, uint64_t now_ns);
