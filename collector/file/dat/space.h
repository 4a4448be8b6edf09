/*
 * Allocates regions of a file that can grow. Bytes in use are never overwritten, so a region
 * can be read at its old place until its owner has recorded the new one.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct dat_place {
	uint64_t offset, used, room;
};

struct dat_space {
	int fd;
	uint64_t start, end;
};

/* Called once a place has moved, to make the file point to it. */
struct dat_publisher {
	int (*publish)(void *context);
	void *context;
};

/* All return 0 or -errno, and on failure leave each place where the file says it is. */
int dat_space_write(const struct dat_space *space, uint64_t offset, const void *data, size_t size);
/* Makes room for @size more bytes in @place, which starts zeroed, moving it if need be. */
int dat_space_reserve(struct dat_space *space, struct dat_place *place, size_t size,
		      struct dat_publisher publisher);
/* Moves @places, which it sorts, down over the spare room, and cuts the file after the last. */
int dat_space_compact(struct dat_space *space, struct dat_place **places, size_t count,
		      struct dat_publisher publisher);
