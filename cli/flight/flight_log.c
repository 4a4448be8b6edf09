#include "cli/flight/flight_log.h"

#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output/directory.h"
#include "cli/output/file.h"
#include "cli/say.h"
#include "shared/memory.h"

#define LOG_NAME ".vgpumon-flight.json"
#define LOCK_TRIES 100
#define LOCK_RETRY_MS 20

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

/* A list that someone else wrote could name any file. */
static json_t *load(int directory_fd)
{
	int fd = openat(directory_fd, LOG_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	json_t *entries = NULL;
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
	    status.st_uid == geteuid())
		entries = json_loadfd(fd, 0, NULL);
	if (fd >= 0)
		close(fd);
	if (json_is_array(entries))
		return entries;
	json_decref(entries);
	return json_array();
}

/* OUTPUT_PUBLIC keeps root as the owner under sudo, as load() requires. It only names files. */
static void store(const char *directory, const json_t *entries)
{
	char *text = memory_check(json_dumps(entries, JSON_COMPACT));
	char *path = memory_printf("%s/" LOG_NAME, directory);
	struct problem problem;

	if (output_save(path, OUTPUT_PUBLIC, text, strlen(text), &problem))
		say("%s", problem.text);
	free(path);
	free(text);
}

void flight_log_add(const char *directory, const char *path)
{
	int found_fd = directory_open(directory), directory_fd;
	json_t *entries;

	if (found_fd < 0)
		return;
	directory_fd = openat(found_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	close(found_fd);
	if (directory_fd < 0)
		return;
	/* Runs that share a directory take turns. Anyone can hold the lock, so give up in time. */
	for (int tries = 0; tries < LOCK_TRIES && flock(directory_fd, LOCK_EX | LOCK_NB); tries++)
		poll(NULL, 0, LOCK_RETRY_MS);
	entries = load(directory_fd);
	json_array_insert_new(entries, 0, entry_for(directory_fd, strrchr(path, '/') + 1));
	prune(directory_fd, entries);
	store(directory, entries);
	json_decref(entries);
	close(directory_fd);
}
