#include "cli/output/directory.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "shared/memory.h"

/* The kernel's own limit on the links in one path. */
#define LINKS_MAX 40

static int walk(int start_fd, const char *path, unsigned int *links);

static int open_in(int directory_fd, const char *name, int flags)
{
	int fd = openat(directory_fd, name, O_PATH | O_CLOEXEC | flags);

	return fd < 0 ? -errno : fd;
}

/* NOLINTBEGIN(misc-no-recursion): LINKS_MAX bounds it. */
static int open_target(int directory_fd, const char *name, int link_fd, unsigned int *links)
{
	char target[PATH_MAX] = "";
	struct statfs system;

	/* The text of a link such as /proc/PID/root does not say where it leads. */
	if (!fstatfs(link_fd, &system) && system.f_type == PROC_SUPER_MAGIC)
		return open_in(directory_fd, name, O_DIRECTORY);
	if (readlinkat(link_fd, "", target, sizeof(target) - 1) < 0)
		return -ENOTDIR;
	return ++*links > LINKS_MAX ? -ELOOP : walk(directory_fd, target, links);
}

static int follow(int directory_fd, const char *name, unsigned int *links)
{
	int link_fd = open_in(directory_fd, name, O_NOFOLLOW), fd;
	struct stat link, target;

	if (link_fd < 0)
		return link_fd;
	fd = fstat(link_fd, &link) || !S_ISLNK(link.st_mode) ?
		     -ENOTDIR :
		     open_target(directory_fd, name, link_fd, links);
	close(link_fd);
	if (fd < 0 || link.st_uid == 0 ||
	    (!fstat(fd, &target) && (target.st_uid == link.st_uid || target.st_mode & S_IWOTH)))
		return fd;
	close(fd);
	return DIRECTORY_REDIRECTED;
}

static int walk(int start_fd, const char *path, unsigned int *links)
{
	char *names = memory_check(strdup(path)), *rest = names;
	int fd = open_in(start_fd, *path == '/' ? "/" : ".", O_DIRECTORY);

	for (const char *name; fd >= 0 && (name = strtok_r(rest, "/", &rest));) {
		int next = open_in(fd, name, O_DIRECTORY | O_NOFOLLOW);

		if (next == -ENOTDIR)
			next = follow(fd, name, links);
		close(fd);
		fd = next;
	}
	free(names);
	return fd;
}
/* NOLINTEND(misc-no-recursion) */

int directory_open(const char *path)
{
	unsigned int links = 0;

	return geteuid() ? open_in(AT_FDCWD, path, O_DIRECTORY) : walk(AT_FDCWD, path, &links);
}

int directory_open_parent(const char *path, const char **name)
{
	char *parent;
	int fd;

	*name = basename(path);
	parent = memory_printf("%.*s.", (int)(*name - path), path);
	fd = directory_open(parent);
	free(parent);
	return fd;
}
