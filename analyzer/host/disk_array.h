/* An array of any length in fixed memory. What does not fit goes to a temporary file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "shared/problem.h"

/* All zeros but for item_size is an empty one. */
struct disk_array {
	size_t item_size;
	uint64_t count;
	struct disk_cache *cache;
};

/* An item that was never written is all zeros. The pointer is valid until the next call. */
const void *disk_array_read(struct disk_array *array, uint64_t index);
/* The same, for changing the item. The array grows to include it. */
void *disk_array_write(struct disk_array *array, uint64_t index);
/* Has the file failed? Items may then read as zeros. If not, later reads need no more room. */
int disk_array_check(struct disk_array *array, struct problem *problem);
void disk_array_exit(struct disk_array *array);
