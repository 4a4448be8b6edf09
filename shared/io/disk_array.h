/* An array of any length, in a mapping of a temporary file, so that the kernel can page it out. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "shared/problem.h"

#define DISK_ARRAY_ITEM_MAX 256

/* All zeros but for item_size is an empty one. */
struct disk_array {
	size_t item_size;
	uint64_t count, room;
	char *items;
	int fd; /* valid if items is */
	int error; /* why it could not grow, for temporary_failure(); or 0 */
};

/* An item that was never written is all zeros. The pointer is valid until the array grows. */
const void *disk_array_read(const struct disk_array *array, uint64_t index);
/* The same, for changing the item. The array grows to hold it; if it cannot, the item is lost. */
void *disk_array_write(struct disk_array *array, uint64_t index);
/* Fails if an item was lost. */
int disk_array_check(const struct disk_array *array, struct problem *problem);
void disk_array_exit(struct disk_array *array);
