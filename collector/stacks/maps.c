#include "collector/stacks/maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/clock.h"
#include "shared/memory.h"

#define DELETED " (deleted)"

/* "7f00-7f10 r-xp 00026000 fe:01 1234   /usr/lib/libc.so.6". False if it is not executable. */
static bool parse_line(char *line, struct mapping *mapping)
{
	char *at = strchr(line, ' ');
	size_t length;

	if (!at || strlen(at) < 6 || at[3] != 'x')
		return false;
	*mapping = (struct mapping){ .start = strtoull(line, &at, 16) };
	mapping->end = strtoull(at + 1, &at, 16);
	mapping->offset = strtoull(at + 5, &at, 16);
	mapping->inode = strtoull(strchrnul(at + 1, ' '), &at, 10);
	at += strspn(at, " ");
	length = strcspn(at, "\n");
	if (length > strlen(DELETED) &&
	    !strncmp(at + length - strlen(DELETED), DELETED, strlen(DELETED)))
		length -= strlen(DELETED);
	/* A path that is too long keeps its end, which has the file's name. */
	at += excess(length, sizeof(mapping->path) - 1);
	if (mapping->inode || !strncmp(at, MAPS_VDSO, strlen(MAPS_VDSO)))
		memcpy(mapping->path, at, MIN(length, sizeof(mapping->path) - 1));
	return true;
}

struct maps *maps_read(int32_t pid)
{
	struct maps *maps = memory_zeroed(1, sizeof(*maps));
	char *path = memory_printf("/proc/%d/maps", pid), *line = NULL;
	FILE *file = fopen(path, "re");
	struct mapping mapping;
	size_t room = 0;

	*maps = (struct maps){ .read_ns = clock_now_ns(), .pid = pid };
	while (file && maps->count < MAPS_MAX && getline(&line, &room, file) > 0) {
		if (!parse_line(line, &mapping))
			continue;
		/* A JIT compiler makes thousands, and they are all the same to us. */
		if (maps->count && !mapping.path[0] && !maps->items[maps->count - 1].path[0]) {
			maps->items[maps->count - 1].end = mapping.end;
			continue;
		}
		maps = memory_resize(maps, 1, maps_size(maps) + sizeof(mapping));
		maps->items[maps->count++] = mapping;
	}
	if (file)
		fclose(file);
	free(line);
	free(path);
	if (maps->count)
		return maps;
	free(maps);
	return NULL;
}

static int compare_address(const void *key, const void *item)
{
	const struct mapping *mapping = item;
	uint64_t address = *(const uint64_t *)key;

	return (address >= mapping->end) - (address < mapping->start);
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
	return bsearch(&address, maps->items, maps->count, sizeof(struct mapping), compare_address);
}

/* The kernel shows a mapping's path with no links in it, so any link there was put in since. */
static bool leads_to(const char *link, const char *path)
{
	char target[PATH_MAX] = "";

	return readlink(link, target, sizeof(target) - 1) > 0 && !strcmp(target, path);
}

/*
 * Merely opening a device or a pipe can have effects, so look first. With an @inode, @path is a
 * user's, and the file must be the one that was mapped from there.
 */
static int open_plain_file(const char *path, uint64_t inode)
{
	int handle = open(path, O_PATH | O_CLOEXEC), fd = -1;
	struct stat status;
	char link[32];

	if (handle < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	if (!fstat(handle, &status) && S_ISREG(status.st_mode) &&
	    (!inode || (status.st_ino == inode && leads_to(link, path))))
		fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	close(handle);
	return fd;
}

/* Every 64-bit process has the same one. Its section headers come last. */
static int open_vdso(void)
{
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR); /* NOLINT */
	int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0 &&
	    write(fd, image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize) < 0) {
		close(fd);
		return -1;
	}
	return fd;
}

int maps_open(const struct maps *maps, const struct mapping *mapping)
{
	char path[96];
	int fd;

	if (!mapping->inode)
		return mapping->path[0] && mapping->start > UINT32_MAX ? open_vdso() : -1;
	/* This reaches a file that was deleted or is in another mount namespace, until the exit. */
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, maps->pid,
		 mapping->start, mapping->end);
	fd = open_plain_file(path, 0);
	/* Only inodes are compared: on btrfs and overlayfs, stat() gives another device. */
	return fd >= 0 || mapping->path[0] != '/' ? fd :
						    open_plain_file(mapping->path, mapping->inode);
}

int maps_open_symbols(const char *build_id)
{
	char path[160];

	if (strlen(build_id) < 3 || build_id[strspn(build_id, "0123456789abcdef")])
		return -1;
	snprintf(path, sizeof(path), "/usr/lib/debug/.build-id/%.2s/%s.debug", build_id,
		 build_id + 2);
	return open_plain_file(path, 0);
}
