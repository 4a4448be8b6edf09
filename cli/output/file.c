#include "cli/output/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output/directory.h"
#include "cli/sudo.h"
#include "shared/memory.h"
#include "shared/number.h"

#define STREAM_FLAGS (O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY)

int output_problem(const char *path, int error, struct problem *problem)
{
	const char *remedy = "choose another path";

	if (error == DIRECTORY_REDIRECTED)
		return problem_set(
			problem, error,
			"will not write %s: a user's link on the way leads to where that "
			"user may not write; give the real path",
			path);
	if (error == -ENOENT)
		remedy = "create its directory, or choose another path";
	else if (error == -ENOSPC || error == -EDQUOT || error == -EFBIG)
		remedy = "free some space, or choose another path";
	else if (error == -EISDIR)
		remedy = "name a file in it";
	else if (error == -EPIPE)
		remedy = "its reader has gone";
	return problem_set(problem, error, "cannot write %s: %s; %s",
			   strcmp(path, "-") ? path : "standard output", strerror(-error), remedy);
}

static bool is_trusted(const struct stat *status)
{
	return status->st_uid == 0 || status->st_uid == geteuid();
}

bool output_is_directory(const char *path)
{
	int fd = directory_open(path);

	return fd >= 0 && !close(fd);
}

/* These are symbolic links, but safe to follow: only we can change where they lead. */
static bool names_descriptor(const char *path)
{
	return !strcmp(path, "/dev/stderr") || !strncmp(path, "/dev/fd/", strlen("/dev/fd/")) ||
	       !strncmp(path, "/proc/self/fd/", strlen("/proc/self/fd/"));
}

bool output_is_stdout(const char *path)
{
	return !strcmp(path, "-") || !strcmp(path, "/dev/stdout") || !strcmp(path, "/dev/fd/1") ||
	       !strcmp(path, "/proc/self/fd/1");
}

/* udev makes such links, in /dev/virtio-ports for example. */
static bool links_to_device(const char *path)
{
	struct stat status;

	return !lstat(path, &status) && S_ISLNK(status.st_mode) && is_trusted(&status) &&
	       !stat(path, &status) && S_ISCHR(status.st_mode);
}

static bool is_device_or_pipe(const struct stat *status)
{
	return S_ISCHR(status->st_mode) || (S_ISFIFO(status->st_mode) && is_trusted(status));
}

bool output_is_stream(const char *path)
{
	struct stat status;

	return !strcmp(path, "-") || names_descriptor(path) || links_to_device(path) ||
	       (!lstat(path, &status) && is_device_or_pipe(&status));
}

static void forget_temporary(struct output_file *file)
{
	if (file->temporary)
		close(file->directory_fd);
	free(file->temporary);
	file->temporary = NULL;
}

static int open_temporary(struct output_file *file, enum output_access access)
{
	unsigned long long random;

	if (output_is_directory(file->path))
		return -EISDIR;
	if (getrandom(&random, sizeof(random), 0) < 0)
		return -errno;
	file->directory_fd = directory_open_parent(file->path, &file->name);
	if (file->directory_fd < 0)
		return file->directory_fd;
	file->temporary = memory_printf(".vgpumon-%016llx", random);
	file->fd = openat(file->directory_fd, file->temporary,
			  O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file->fd < 0) {
		int error = -errno;

		forget_temporary(file);
		return error;
	}
	/* Whoever ran sudo wants to open the report, and could not if root kept it. */
	if (access == OUTPUT_PUBLIC)
		fchmod(file->fd, 0644);
	else
		sudo_give(file->fd);
	return 0;
}

/* What was a device or a pipe a moment ago may have been exchanged since. */
static int open_device_or_pipe(const char *path)
{
	const char *name;
	int directory_fd = directory_open_parent(path, &name), fd;
	struct stat status;

	if (directory_fd < 0)
		return directory_fd;
	fd = openat(directory_fd, name, STREAM_FLAGS | (links_to_device(path) ? 0 : O_NOFOLLOW));
	fd = fd < 0 ? -errno : fd;
	close(directory_fd);
	if (fd < 0 || (!fstat(fd, &status) && is_device_or_pipe(&status)))
		return fd;
	close(fd);
	return -ESTALE;
}

static int open_stream(struct output_file *file)
{
	int fd;

	if (!strcmp(file->path, "-"))
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (names_descriptor(file->path))
		fd = open(file->path, STREAM_FLAGS);
	else if ((fd = open_device_or_pipe(file->path)) < 0)
		return fd;
	file->fd = fd;
	return fd < 0 ? -errno : 0;
}

int output_open(struct output_file *file, const char *path, enum output_access access,
		struct problem *problem)
{
	int error;

	*file = (struct output_file){ .fd = -1, .path = path };
	error = output_is_stream(path) ? open_stream(file) : open_temporary(file, access);
	return error ? output_problem(path, error, problem) : 0;
}

/* All our own descriptors have FD_CLOEXEC, so one without it came from our parent. */
static bool is_inherited(const char *path)
{
	uint64_t fd = STDERR_FILENO;

	if (strcmp(path, "/dev/stderr") != 0 &&
	    number_parse_count(strrchr(path, '/') + 1, INT32_MAX, &fd))
		return false;
	return fcntl((int)fd, F_GETFD) == 0 && (fcntl((int)fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

int output_check(const char *path, struct problem *problem)
{
	struct output_file file;
	struct stat status;
	int error;

	if (names_descriptor(path) && !is_inherited(path))
		return problem_set(problem, -EBADF,
				   "cannot write %s: it is not open for writing; sudo closes such "
				   "descriptors, so use - or a named pipe",
				   path);
	/* Opening a pipe would wait for its reader, and closing it would send that reader away. */
	if (output_is_stream(path))
		return 0;
	error = lstat(path, &status) ? -errno : 0;
	if (error && error != -ENOENT)
		return output_problem(path, error, problem);
	if (!error && (S_ISBLK(status.st_mode) || S_ISSOCK(status.st_mode)))
		return problem_set(problem, -EINVAL,
				   "cannot write %s: it is a disk or a socket; choose another path",
				   path);
	error = output_open(&file, path, OUTPUT_PRIVATE, problem);
	output_close(&file);
	return error;
}

int output_write(struct output_file *file, const void *data, size_t size, struct problem *problem)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(file->fd, (const char *)data + done, size - done);

		if (count >= 0)
			done += (size_t)count;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = file->fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return output_problem(file->path, -errno, problem);
	}
	return 0;
}

int output_sync(const struct output_file *file)
{
	return fsync(file->fd) && errno != EINVAL ? -errno : 0;
}

int output_publish(struct output_file *file, struct problem *problem)
{
	if (file->temporary &&
	    renameat(file->directory_fd, file->temporary, file->directory_fd, file->name))
		return output_problem(file->path, -errno, problem);
	forget_temporary(file);
	return 0;
}

int output_close(struct output_file *file)
{
	int error = file->fd >= 0 && close(file->fd) ? -errno : 0;

	if (file->temporary)
		unlinkat(file->directory_fd, file->temporary, 0);
	forget_temporary(file);
	*file = (struct output_file){ .fd = -1 };
	return error;
}

int output_save(const char *path, enum output_access access, const void *data, size_t size,
		struct problem *problem)
{
	struct output_file file;
	int error = output_open(&file, path, access, problem);

	if (!error)
		error = output_write(&file, data, size, problem);
	/* No fsync for public files: metrics are rewritten at every interval. */
	if (!error && file.temporary && access == OUTPUT_PRIVATE) {
		error = output_sync(&file);
		if (error)
			output_problem(path, error, problem);
	}
	if (!error)
		error = output_publish(&file, problem);
	output_close(&file);
	return error;
}
