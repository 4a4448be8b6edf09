/* A trace.dat laid out as trace-cmd does it, written from the manual and apart from our writer. */
#pragma once

#include "tests/unit/trace_maker.h"

#define MADE_CPUS 4
#define MADE_RELEASE "6.1.0-made"

struct made_instance {
	const char *name, *clock;
	struct made_stream cpus[MADE_CPUS];
};

/* Knows sched_switch and sched_waking, names task 42 "a name", and has options to be ignored. */
struct made_dat {
	const struct made_kernel *kernel;
	int version;
	const char *compression;
	const char *statistics[4]; /* the texts of CPUSTAT options, up to a NULL */
	uint32_t empty_page_size; /* if set, what a buffer with no data gives as its page size */
	size_t instance_count;
	struct made_instance instances[3]; /* the top level first */

	uint8_t *bytes;
	size_t size;
	size_t cpu_at[MADE_CPUS]; /* where the last instance's data went */
};

/* Fills bytes, size and cpu_at. A compressed chunk is one page. */
void made_dat_build(struct made_dat *dat);
void made_dat_free(struct made_dat *dat);
