/* Snapshots to and from files. docs/snapshot.md has the format. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "shared/io/input.h"

#define SNAPSHOT_FORMAT "vgpumon-snapshot"
#define SNAPSHOT_VERSION 1

void report_json(FILE *out, const json_t *snapshot);

/* Whether @input starts like JSON and not like a trace. */
bool snapshot_sniff(const struct input *input);
/*
 * The caller owns the result. It has today's keys, whichever release saved it, and every string in
 * it is printable and short.
 */
int snapshot_load(json_t **snapshot, struct input *input, struct problem *problem);
