/* The keys that QEMU's log adds to a snapshot. Without a log, neither function adds any. */
#pragma once

#include <jansson.h>

#include "analyzer/trackers/trackers.h"

/* Adds "host" and "meanwhile". */
void snapshot_put_host(json_t *row, const struct command *command, uint64_t now_ns);
/* Adds "host_trace", and a note to its "source". */
void snapshot_put_host_trace(json_t *snapshot, const struct trackers *trackers);
