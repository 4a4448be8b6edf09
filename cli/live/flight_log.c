#include "cli/live/flight_log.h"

#include <fcntl.h>
#include <jansson.h>
#include <stdbool.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOG_NAME ".vgpumon-flight.json"

static json_t *entry_for(int directory_fd, const char *name)
{
	struct stat status;

	if (!name || strchr(name, '/') ||
	    fstatat(directory_fd, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return NULL;
	return json_pack("{ss sI sI sI}", "name", name, "inode", (json_int_t)status.st_ino, "bytes",
			 (json_int_t)status.st_size, "modified", (json_int_t)status.st_mtime);
}

static const char *name_of(const json_t *entry)
{
	return json_string_value(json_object_get(entry, "name"));
}

/* Newest first. The newest pair stays, however large. */
static void prune(int directory_fd, json_t *entries)
{
	json_int_t bytes = 0;

	for (size_t i = 0; i < json_array_size(entries);) {
		const json_t *entry = json_array_get(entries, i);
		json_t *now = entry_for(directory_fd, name_of(entry));
		bool ours = json_equal(entry, now), fits;

		json_decref(now);
		bytes += ours ? json_integer_value(json_object_get(entry, "bytes")) : 0;
		fits = i < 2 ||
		       (i < FLIGHT_FILES_MAX && bytes <= (json_int_t)FLIGHT_DISK_MAX_BYTES);
		if (ours && !fits)
			unlinkat(directory_fd, name_of(entry), 0);
		if (ours && fits)
			i++;
		else
			json_array_remove(entries, i);
	}
}

static void update(int directory_fd, int fd, const char *name)
{
	json_t *entries = json_loadfd(fd, 0, NULL);

	if (!json_is_array(entries)) {
		json_decref(entries);
		entries = json_array();
	}
	json_array_insert_new(entries, 0, entry_for(directory_fd, name));
	prune(directory_fd, entries);
	if (lseek(fd, 0, SEEK_SET) == 0 && !ftruncate(fd, 0))
		json_dumpfd(entries, fd, JSON_COMPACT);
	json_decref(entries);
}

void flight_log_add(const char *directory, const char *path)
{
	int directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int fd = directory_fd < 0 ? -1 :
				    openat(directory_fd, LOG_NAME,
					   O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	struct stat status;

	/* A list that someone else wrote could name any file. Runs that share one take turns. */
	if (fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
	    status.st_uid == geteuid()) {
		flock(fd, LOCK_EX);
		update(directory_fd, fd, strrchr(path, '/') + 1);
	}
	if (fd >= 0)
		close(fd);
	if (directory_fd >= 0)
		close(directory_fd);
}
