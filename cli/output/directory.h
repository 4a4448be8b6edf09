/*
 * Finds a directory for root to write in. Another user may own part of the path, and can put a link
 * there at any moment. So the path is walked one name at a time, and such a link is followed only
 * to where its owner could write anyway.
 */
#pragma once

#include <errno.h>

/* The error for a link that is not followed. */
#define DIRECTORY_REDIRECTED (-EXDEV)

/* Each returns an O_PATH descriptor, or -errno. */
int directory_open(const char *path);
/* That of the file at @path. Sets @name to the file's name in it. */
int directory_open_parent(const char *path, const char **name);
