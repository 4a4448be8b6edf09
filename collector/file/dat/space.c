#include "collector/file/dat/space.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/util.h"

#define ROOM_MIN (16 * KIB)
/* From this size on, a move is worth a wait for the disk. */
#define LARGE MIB
/* A gap smaller than this share of what follows it is not worth copying all of that twice. */
#define GAP_SHARE 16

int dat_space_write(const struct dat_space *space, uint64_t offset, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = pwrite(space->fd, (const char *)data + done, size - done,
				       (off_t)(offset + done));

		if (wrote > 0)
			done += (size_t)wrote;
		else if (!wrote || errno != EINTR)
			return wrote ? -errno : -EIO;
	}
	return 0;
}

static int copy(const struct dat_space *space, const struct dat_place *place, uint64_t to)
{
	char block[64 * KIB];
	int error = 0;

	for (uint64_t done = 0; done < place->used && !error;) {
		ssize_t got =
			pread(space->fd, block, (size_t)MIN(sizeof(block), place->used - done),
			      (off_t)(place->offset + done));

		if (got <= 0)
			return got ? -errno : -EIO;
		error = dat_space_write(space, to + done, block, (size_t)got);
		done += (uint64_t)got;
	}
	return error;
}

/* A hanging guest may be reset, so a large region must not exist only in the page cache. */
static int sync_if_large(const struct dat_space *space, const struct dat_place *place)
{
	return place->used >= LARGE && fdatasync(space->fd) ? -errno : 0;
}

static void punch_hole(const struct dat_space *space, uint64_t offset, uint64_t size)
{
	fallocate(space->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
		  (off_t)size);
}

static int move(struct dat_space *space, struct dat_place *place, uint64_t to, uint64_t room,
		struct dat_publisher publisher)
{
	struct dat_place old = *place;
	int error = copy(space, place, to);

	if (!error)
		error = sync_if_large(space, place);
	if (!error) {
		*place = (struct dat_place){ to, old.used, room };
		error = old.used ? publisher.publish(publisher.context) : 0;
	}
	if (error) {
		*place = old;
		punch_hole(space, to, old.used);
		return error;
	}
	space->end = MAX(space->end, to + room);
	if (old.used >= LARGE && !sync_if_large(space, place))
		punch_hole(space, old.offset, old.used);
	return 0;
}

int dat_space_reserve(struct dat_space *space, struct dat_place *place, size_t size,
		      struct dat_publisher publisher)
{
	uint64_t room = MAX(ROOM_MIN, 2 * (place->used + size));

	if (size <= place->room - place->used)
		return 0;
	if (place->offset + place->room != space->end)
		return move(space, place, space->end, room, publisher);
	place->room = room;
	space->end = place->offset + room;
	return 0;
}

static int by_offset(const void *left, const void *right)
{
	const struct dat_place *const *a = left, *const *b = right;

	return ((*a)->offset > (*b)->offset) - ((*a)->offset < (*b)->offset);
}

/* An overlapping move would leave neither copy whole for a while, so it goes through @spare. */
static int move_down(struct dat_space *space, struct dat_place *place, uint64_t to, uint64_t spare,
		     struct dat_publisher publisher)
{
	uint64_t gap = place->offset - to;
	int error = 0;

	if (gap <= place->used / GAP_SHARE)
		return 0;
	if (gap < place->used)
		error = move(space, place, spare, place->used, publisher);
	return error ? error : move(space, place, to, place->used, publisher);
}

int dat_space_compact(struct dat_space *space, struct dat_place **places, size_t count,
		      struct dat_publisher publisher)
{
	uint64_t end = space->start, spare = end;

	qsort(places, count, sizeof(struct dat_place *), by_offset);
	for (size_t i = 0; i < count; i++)
		spare = MAX(spare, places[i]->offset + places[i]->used);
	for (size_t i = 0; i < count; i++) {
		int error =
			places[i]->used ? move_down(space, places[i], end, spare, publisher) : 0;

		if (error)
			return error;
		if (places[i]->used)
			end = places[i]->offset + places[i]->used;
	}
	if (ftruncate(space->fd, (off_t)end))
		return -errno;
	space->end = end;
	return 0;
}
