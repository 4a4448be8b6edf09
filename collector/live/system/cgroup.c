#include "collector/live/system/cgroup.h"

#include <string.h>

#include "collector/live/sysfile.h"

#define CGROUP_PATH "/sys/fs/cgroup"

static uint64_t hash_text(const char *text)
{
	uint64_t hash = 1;

	while (*text)
		hash = hash * 31 + (uint8_t)*text++;
	return hash;
}

/*
 * A thread's wchan does not tell. In v2 the freezer's function may be inlined, and since Linux 6.1
 * v1 freezes a sleeping thread where it is.
 */
static const char *find_freezer(const char *groups, const char *unified_path)
{
	const char *path = strstr(groups, ":freezer:");
	char text[64];

	if (path) {
		path += strlen(":freezer:");
		sysfile_read(text, sizeof(text), CGROUP_PATH "/freezer%.*s/freezer.state",
			     (int)strcspn(path, "\n"), path);
		if (!strcmp(text, "FROZEN\n"))
			return "__refrigerator";
	}
	sysfile_read(text, sizeof(text), CGROUP_PATH "%s/cgroup.events", unified_path);
	return sysfile_number(text, "frozen ") ? "do_freezer_trap" : NULL;
}

struct cgroup_state cgroup_read(int32_t pid)
{
	char groups[2048] = "\n", stat[1024], *path;
	struct cgroup_state state;

	sysfile_read(groups + 1, sizeof(groups) - 1, "/proc/%d/cgroup", pid);
	/* The line of v2 comes last, if there is one. */
	path = strstr(groups, "\n0::/");
	path = path ? path + strlen("\n0::") : groups + strlen(groups);
	path[strcspn(path, "\n")] = '\0';
	state = (struct cgroup_state){ .path_hash = hash_text(path),
				       .freezer = find_freezer(groups, path) };
	/* Only the cgroup that has the quota counts the time, and that may be any ancestor. */
	for (; path[0] && path[1]; *strrchr(path, '/') = '\0') {
		sysfile_read(stat, sizeof(stat), CGROUP_PATH "%s/cpu.stat", path);
		state.throttled_us += sysfile_number(stat, "throttled_usec ");
		state.has_quota |= sysfile_number(stat, "nr_periods ") > 0;
	}
	return state;
}
