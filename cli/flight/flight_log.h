/*
 * Bounds the disk space of a --flight directory. A list in the directory names each file that any
 * run saved there, with its inode and size, and no other file is ever deleted.
 */
#pragma once

#include "shared/util.h"

#define FLIGHT_FILES_MAX 40 /* a recording and a snapshot for each save */
#define FLIGHT_DISK_MAX_BYTES (256 * MIB)

/* Adds the file at @path, which is in @directory, and deletes the oldest that no longer fit. */
void flight_log_add(const char *directory, const char *path);
