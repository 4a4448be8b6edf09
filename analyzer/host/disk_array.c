#include "analyzer/host/disk_array.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/memory.h"
#include "shared/temporary.h"

#define BLOCK_ITEMS 32
/* A prime, so that the probes of a binary search fall in different slots. */
#define SLOTS 251

/* Block N of the array can only be in slot N % SLOTS. */
struct disk_cache {
	int fd, error;
	struct problem problem;
	uint64_t block[SLOTS];
	bool dirty[SLOTS];
	_Alignas(uint64_t) char items[];
};

static void transfer(struct disk_array *array, size_t slot, bool save)
{
	struct disk_cache *cache = array->cache;
	size_t size = BLOCK_ITEMS * array->item_size;
	uint64_t offset = cache->block[slot] * size;
	char *items = cache->items + slot * size;

	if (save && cache->fd < 0 && !cache->error) {
		cache->fd = temporary_file(&cache->problem);
		cache->error = MIN(cache->fd, 0);
	}
	if (!save)
		memset(items, 0, size);
	cache->dirty[slot] = false;
	if (cache->fd < 0 || cache->error)
		return;
	if (save)
		cache->error = temporary_write(cache->fd, offset, items, size, &cache->problem);
	else if (pread(cache->fd, items, size, (off_t)offset) < 0)
		cache->error =
			problem_set(&cache->problem, -errno,
				    "cannot read a temporary file back: %s", strerror(errno));
}

static char *find(struct disk_array *array, uint64_t index, bool change)
{
	size_t slot = index / BLOCK_ITEMS % SLOTS;
	struct disk_cache *cache = array->cache;

	if (!cache) {
		cache = memory_zeroed(1, sizeof(*cache) + array->item_size * SLOTS * BLOCK_ITEMS);
		cache->fd = -1;
		array->cache = cache;
	}
	if (cache->block[slot] != index / BLOCK_ITEMS) {
		if (cache->dirty[slot])
			transfer(array, slot, true);
		cache->block[slot] = index / BLOCK_ITEMS;
		transfer(array, slot, false);
	}
	cache->dirty[slot] |= change;
	return cache->items + (slot * BLOCK_ITEMS + index % BLOCK_ITEMS) * array->item_size;
}

const void *disk_array_read(struct disk_array *array, uint64_t index)
{
	return find(array, index, false);
}

void *disk_array_write(struct disk_array *array, uint64_t index)
{
	array->count = MAX(array->count, index + 1);
	return find(array, index, true);
}

int disk_array_check(struct disk_array *array, struct problem *problem)
{
	struct disk_cache *cache = array->cache;

	if (!cache)
		return 0;
	for (size_t slot = 0; slot < SLOTS && cache->fd >= 0; slot++)
		if (cache->dirty[slot])
			transfer(array, slot, true);
	if (cache->error)
		*problem = cache->problem;
	return cache->error;
}

void disk_array_exit(struct disk_array *array)
{
	if (array->cache && array->cache->fd >= 0)
		close(array->cache->fd);
	free(array->cache);
	*array = (struct disk_array){ .item_size = array->item_size };
}
