/* The cmd_body kprobe. Probes are global, so ours is in a group named after our instance. */
#pragma once

#define PROBE_EVENT "cmd_body"

/* NULL, or a few words on why it could not be defined. */
const char *probe_define(const char *group);
/* 0, also if it is not there; or -EBUSY while it is enabled anywhere. */
int probe_remove(const char *group);
