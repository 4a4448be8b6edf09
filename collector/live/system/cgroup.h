/* What a process's cgroups do to it: withhold CPU time, or freeze it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cgroup_state {
	uint64_t path_hash; /* changes when the process moves to another cgroup */
	uint64_t throttled_us; /* a running total; needs cgroup v2 */
	bool has_quota;
	const char *freezer; /* the kernel function in which frozen threads wait, or NULL */
};

struct cgroup_state cgroup_read(int32_t pid);
