#include "collector/live/tracefs/headroom.h"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "shared/util.h"

bool headroom_make(size_t bytes)
{
	struct sysinfo system;
	void *memory;

	if (sysinfo(&system))
		return false;
	bytes = (size_t)MIN(bytes, (uint64_t)system.totalram * system.mem_unit / 4);
	/* With no swap to spare, the kernel would find the memory by killing someone's program. */
	if ((uint64_t)system.freeswap * system.mem_unit / 2 < bytes)
		return false;
	memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	return memory != MAP_FAILED && !munmap(memory, bytes);
}
