/* Snapshots to and from files. docs/snapshot.md has the format. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "shared/problem.h"

#define SNAPSHOT_FORMAT "vgpumon-snapshot"
#define SNAPSHOT_VERSION 1

void report_json(FILE *out, const json_t *snapshot);

/* Whether a file that starts with these bytes is JSON and not a trace. */
bool snapshot_sniff(const void *head, size_t head_size);
/*
 * Reads a snapshot from @fd, whose first @head_size bytes the caller has already read into @head.
 * Every string in the result is printable and short, whatever the file held. The caller owns it.
 */
int snapshot_load(json_t **snapshot, int fd, const void *head, size_t head_size,
		  struct problem *problem);
