#include "shared/io/disk_array.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shared/io/temporary.h"

#define ITEMS_AT_FIRST 256

/* The blocks are allocated first, since a write through the mapping cannot report a full disk. */
static int grow(struct disk_array *array, uint64_t room)
{
	int fd = array->items ? array->fd : temporary_file(&(struct problem){ 0 });
	size_t size = (size_t)room * array->item_size;
	int error = fd < 0 ? fd : -posix_fallocate(fd, 0, (off_t)size);
	char *items =
		error ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (items == MAP_FAILED) {
		error = error ? error : -errno;
		if (!array->items && fd >= 0)
			close(fd);
		return error;
	}
	if (array->items)
		munmap(array->items, (size_t)array->room * array->item_size);
	*array = (struct disk_array){ array->item_size, array->count, room, items, fd, 0 };
	return 0;
}

const void *disk_array_read(const struct disk_array *array, uint64_t index)
{
	static const uint64_t zeros[DISK_ARRAY_ITEM_MAX / 8];

	return index < array->count ? array->items + index * array->item_size : (const void *)zeros;
}

void *disk_array_write(struct disk_array *array, uint64_t index)
{
	static uint64_t discarded[DISK_ARRAY_ITEM_MAX / 8];

	if (index >= array->room && !array->error)
		array->error = grow(array, index + index / 2 + ITEMS_AT_FIRST);
	if (index >= array->room)
		return discarded;
	array->count = MAX(array->count, index + 1);
	return array->items + index * array->item_size;
}

int disk_array_check(const struct disk_array *array, struct problem *problem)
{
	return array->error ? temporary_failure(-array->error, problem) : 0;
}

void disk_array_exit(struct disk_array *array)
{
	if (array->items) {
		munmap(array->items, (size_t)array->room * array->item_size);
		close(array->fd);
	}
	*array = (struct disk_array){ .item_size = array->item_size };
}
