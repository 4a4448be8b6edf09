/* Our kprobes. Probes are global, so ours are in a system named after our instance. */
#pragma once

#include "collector/events/schema.h"

/* Defines the probes of @group. NULL, or a few words on why not; some may then be left defined. */
const char *probe_define(const char *system, enum schema_group group);
/* 0, also if they are not there; or -EBUSY while one is enabled anywhere. */
int probe_remove(const char *system, enum schema_group group);
/* Those of every group. */
void probe_remove_all(const char *system);
