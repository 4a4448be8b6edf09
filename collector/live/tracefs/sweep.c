#include "collector/live/tracefs/sweep.h"

#include <errno.h>
#include <unistd.h>

#include "shared/util.h"

#define CANCEL_TAG UINT32_MAX
#define CANCEL_AGAIN_NS (50 * NS_PER_MS)

static void note_result(const struct sweeper *sweeper, struct sweep *sweep, unsigned int page,
			ssize_t result)
{
	if (result == (ssize_t)sweeper->page_size)
		sweep->filled |= UINT64_C(1) << page;
	else if (result == -ENODEV)
		sweep->absent = true;
	else if (result < 0 && result != -EAGAIN && result != -ECANCELED && result != -EINTR)
		sweep->error = (int)result;
}

static void read_plainly(struct sweeper *sweeper, struct sweep *sweep)
{
	ssize_t result = 1;

	for (unsigned int page = 0; result > 0 && page < sweep->wanted; page++) {
		if (sweep->filled >> page & 1)
			continue;
		result = read(sweep->fd, sweep->memory + page * sweeper->page_size,
			      sweeper->page_size);
		note_result(sweeper, sweep, page, result < 0 ? -errno : result);
		sweeper->calls++;
	}
}

static void queue_cancel(struct sweeper *sweeper, int fd)
{
	struct io_uring_sqe *entry = io_uring_get_sqe(&sweeper->ring);

	io_uring_prep_cancel_fd(entry, fd, IORING_ASYNC_CANCEL_ALL);
	io_uring_sqe_set_data64(entry, CANCEL_TAG);
}

/*
 * Through io_uring, a read of an empty trace buffer does not fail with EAGAIN: it waits until the
 * buffer is far fuller. A read of several pages holds back those it has until it has all. So each
 * read asks for one page, and a cancel in the same submission ends those that found none.
 */
static unsigned int queue_sweep(struct sweeper *sweeper, const struct sweep *sweep, size_t index)
{
	for (unsigned int page = 0; page < sweep->wanted; page++) {
		struct io_uring_sqe *entry = io_uring_get_sqe(&sweeper->ring);

		io_uring_prep_read(entry, sweep->fd, sweep->memory + page * sweeper->page_size,
				   (unsigned int)sweeper->page_size, 0);
		io_uring_sqe_set_data64(entry, index * SWEEP_PAGES_MAX + page);
	}
	queue_cancel(sweeper, sweep->fd);
	return sweep->wanted + 1;
}

static unsigned int reap(struct sweeper *sweeper, struct sweep *const *sweeps)
{
	unsigned int head, count = 0;
	struct io_uring_cqe *done;

	io_uring_for_each_cqe(&sweeper->ring, head, done) {
		if (done->user_data != CANCEL_TAG)
			note_result(sweeper, sweeps[done->user_data / SWEEP_PAGES_MAX],
				    done->user_data % SWEEP_PAGES_MAX, done->res);
		count++;
	}
	io_uring_cq_advance(&sweeper->ring, count);
	return count;
}

/* If io_uring fails, it is closed, and plain reads take over for the rest of the run. */
static void read_by_ring(struct sweeper *sweeper, struct sweep *const *sweeps, size_t count)
{
	unsigned int pending = 0;

	for (size_t i = 0; i < count; i++)
		pending += queue_sweep(sweeper, sweeps[i], i);
	while (pending) {
		struct __kernel_timespec timeout = { .tv_nsec = CANCEL_AGAIN_NS };
		struct io_uring_cqe *first;
		int result = io_uring_submit_and_wait_timeout(&sweeper->ring, &first, pending,
							      &timeout, NULL);

		sweeper->calls++;
		pending -= reap(sweeper, sweeps);
		if (result < 0 && result != -ETIME && result != -EINTR) {
			sweeper->ring_error = result;
			sweeper_exit(sweeper);
			return;
		}
		/* A read that was being retried has missed its cancel, and is waiting again. */
		for (size_t i = 0; pending && i < count && io_uring_sq_space_left(&sweeper->ring);
		     i++, pending++)
			queue_cancel(sweeper, sweeps[i]->fd);
	}
}

void sweeper_run(struct sweeper *sweeper, struct sweep *const *sweeps, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		sweeps[i]->filled = 0;
		sweeps[i]->absent = false;
		sweeps[i]->error = 0;
	}
	if (sweeper->has_ring)
		read_by_ring(sweeper, sweeps, count);
	for (size_t i = 0; !sweeper->has_ring && i < count; i++)
		read_plainly(sweeper, sweeps[i]);
}

/* Cancelling by file came in Linux 5.19. Without it, the first empty read would never end. */
static int try_cancel(struct sweeper *sweeper, int fd)
{
	struct io_uring_cqe *done;
	int result;

	queue_cancel(sweeper, fd);
	result = io_uring_submit_and_wait(&sweeper->ring, 1);
	if (result >= 0)
		result = io_uring_peek_cqe(&sweeper->ring, &done);
	if (result < 0)
		return result;
	result = done->res;
	io_uring_cqe_seen(&sweeper->ring, done);
	return result == -EINVAL ? -EOPNOTSUPP : 0;
}

void sweeper_init(struct sweeper *sweeper, size_t page_size, bool want_ring, int fd)
{
	*sweeper = (struct sweeper){ .page_size = page_size };
	if (want_ring)
		sweeper->ring_error = io_uring_queue_init(SWEEP_ENTRIES, &sweeper->ring, 0);
	sweeper->has_ring = want_ring && !sweeper->ring_error;
	if (sweeper->has_ring)
		sweeper->ring_error = try_cancel(sweeper, fd);
	if (sweeper->ring_error)
		sweeper_exit(sweeper);
}

void sweeper_exit(struct sweeper *sweeper)
{
	if (sweeper->has_ring)
		io_uring_queue_exit(&sweeper->ring);
	sweeper->has_ring = false;
}
