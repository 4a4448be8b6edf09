/* Brings a snapshot that an earlier release saved up to date, so that no report allows for one. */
#pragma once

#include <jansson.h>

/* Adds the keys that @snapshot lacks, and changes none that it has. It may hold any JSON. */
void snapshot_migrate(json_t *snapshot);
