/*
 * The first pass over a Perfetto trace. Its bundles may come in any order, from several writers and
 * machines, and overlap in time. They are copied to a temporary file, and listed by their start.
 */
#pragma once

#include "collector/file/perfetto/ftrace.h"
#include "shared/io/disk_array.h"
#include "shared/io/input.h"

#define PERFETTO_MACHINES_MAX 64
#define PERFETTO_WRITERS 64

/* A bundle, or a piece of one, whose events are in time order; or else a process tree. */
struct perfetto_run {
	uint64_t first_ns;
	uint64_t next_ns; /* when its writer's next run on its CPU starts, or TIME_MAX_NS */
	uint64_t offset; /* in the temporary file */
	uint32_t size, sequence;
	uint32_t drops; /* how often Perfetto's own buffer had lost packets of its writer by then */
	uint16_t cpu;
	bool after_loss, before_loss;
};

struct perfetto_machine {
	uint32_t id;
	bool has_gpu;
	struct disk_array runs, process_trees; /* struct perfetto_run */
	struct perfetto_decoder decoder;
	char kernel[80];
	uint64_t statistics_ns; /* when the kernel's were last read, or 0 */
	unsigned int cpu_count; /* one more than the highest that has a bundle */
	unsigned int malformed_cpu; /* one more than the first with a bundle that cannot be read */
	struct perfetto_cpu {
		uint64_t lost_at_start, lost_at_end; /* the kernel's counters */
		uint64_t whole_from_ns; /* if not 0, its events before this time were lost */
		uint64_t first_ns; /* of its earliest run, or 0 */
		bool starts_late; /* that run had a predecessor, which Perfetto's ring buffer has
				     lost */
	} cpus[CPUS_MAX];
	struct perfetto_writer_state {
		uint32_t sequence, drops;
		bool has_bundles;
		bool open_loss[CPUS_MAX]; /* a loss was marked, and no event has followed */
	} writers[PERFETTO_WRITERS]; /* by the low bits of the sequence */
};

struct perfetto_index {
	int fd;
	uint64_t size;
	struct perfetto_machine *machines[PERFETTO_MACHINES_MAX];
	struct perfetto_machine *guest; /* the one to read, with its runs sorted by first_ns */
	int damage; /* 0 or -EBADMSG */
	struct problem why_damaged;
};

/* @index starts zeroed. Call perfetto_index_exit() whether or not this succeeds. */
int perfetto_index_init(struct perfetto_index *index, struct input *input, struct problem *problem);
void perfetto_index_exit(struct perfetto_index *index);
