/* The code that a process has mapped, and the files that it comes from. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MAPS_MAX 2048
#define MAPS_VDSO "[vdso]"

struct mapping {
	uint64_t start, end, offset, inode;
	char path[256];
};

/* One block of memory with no pointers, which the caller frees. */
struct maps {
	uint64_t read_ns;
	int32_t pid;
	uint32_t count;
	struct mapping items[]; /* by address */
};

static inline size_t maps_size(const struct maps *maps)
{
	return sizeof(*maps) + maps->count * sizeof(struct mapping);
}

/* NULL if the process has exited, or is the kernel's. This and maps_open() may block for long. */
struct maps *maps_read(int32_t pid);
/* The mapping that holds @address, or NULL. */
const struct mapping *maps_find(const struct maps *maps, uint64_t address);
/* A descriptor of the very file that was mapped, or -1. */
int maps_open(const struct maps *maps, const struct mapping *mapping);
/* A descriptor of the installed debug symbols for @build_id, which may be any text; or -1. */
int maps_open_symbols(const char *build_id);
