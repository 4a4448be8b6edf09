/*
 * Files that root writes, perhaps in a directory that others can write too. Each is made under a
 * fresh name and renamed into place: no reader sees half of one, a failure leaves the last good
 * one, and a link at the path is replaced, never followed; directory.h has the rule for links on
 * the way. Only a file that grows during the run, such as a recording, is put in place at its
 * start. Every call may block.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "shared/problem.h"

enum output_access {
	OUTPUT_PRIVATE, /* for its owner only, since it names processes */
	OUTPUT_PUBLIC,
};

struct output_file {
	int fd;
	const char *path; /* the caller's */
	char *temporary; /* NULL once in place, and for "-", devices and pipes */
	int directory_fd; /* where it is, while there is one */
	const char *name; /* that it will have there */
};

/* Could @path be written? Changes nothing there. */
int output_check(const char *path, struct problem *problem);
/* Is it a directory, and one that directory_open() accepts? */
bool output_is_directory(const char *path);
/* Is it one of the names of standard output? The other calls accept only "-" for that. */
bool output_is_stdout(const char *path);
/* Is it "-", a device or a pipe, which is written in place? */
bool output_is_stream(const char *path);

int output_open(struct output_file *file, const char *path, enum output_access access,
		struct problem *problem);
int output_write(struct output_file *file, const void *data, size_t size, struct problem *problem);
/* fsync, since a hung guest is often reset next. 0 or -errno. */
int output_sync(const struct output_file *file);
/* Puts it in place, and leaves it open. */
int output_publish(struct output_file *file, struct problem *problem);
/* Removes it, unless it was published. 0 or -errno. */
int output_close(struct output_file *file);

/* All of the above, for a file that is already in memory. */
int output_save(const char *path, enum output_access access, const void *data, size_t size,
		struct problem *problem);
/* Describes the failure to write @path, with a remedy. Returns @error. */
int output_problem(const char *path, int error, struct problem *problem);
