#include "collector/live/tracefs/mounts.h"

#include <errno.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <tracefs.h>
#include <unistd.h>

#define TRACEFS_TYPE 0x74726163
#define DEBUGFS_TYPE 0x64626720

static bool is_mounted(const char *path, long type)
{
	struct statfs status;

	return !statfs(path, &status) && status.f_type == type;
}

/* A mount in our own namespace disappears when we exit, even on SIGKILL. */
static int mount_privately(const char *type, const char *path)
{
	if (unshare(CLONE_NEWNS))
		return -errno;
	/* Other mounts must still reach us, and ours must not spread. */
	if (mount(NULL, "/sys", NULL, MS_REC | MS_SLAVE, NULL) ||
	    mount(type, path, type, MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL))
		return -errno;
	return 0;
}

int mounts_prepare(struct problem *problem)
{
	int error = 0;

	if (geteuid())
		return problem_set(
			problem, -EPERM,
			"--live needs root, to use the kernel's tracer; run it with sudo");
	if (!is_mounted(TRACEFS_PATH, TRACEFS_TYPE))
		error = mount_privately("tracefs", TRACEFS_PATH);
	if (error == -EPERM || error == -EACCES)
		return problem_set(problem, error,
				   "tracefs is not mounted, and mounting it was refused; in a "
				   "container, run vgpumon outside it or bind-mount " TRACEFS_PATH);
	if (error)
		return problem_set(problem, error,
				   "cannot mount tracefs on " TRACEFS_PATH
				   ": %s; mount sysfs, and use a kernel with CONFIG_FTRACE and "
				   "CONFIG_EVENT_TRACING (see Kconfig-notes)",
				   strerror(-error));
	/* Under lockdown it mounts, but is empty or refuses everything. */
	if (access(TRACEFS_PATH "/instances", F_OK))
		return problem_set(problem, -EPERM, LOCKDOWN_PROBLEM);
	if (!is_mounted(DEBUGFS_PATH, DEBUGFS_TYPE))
		mount_privately("debugfs", DEBUGFS_PATH);
	if (tracefs_set_tracing_dir((char[]){ TRACEFS_PATH }))
		return problem_set(problem, -ENOMEM, "out of memory; free some");
	return 0;
}
