/* Makes tracefs and debugfs visible to this process, without changing what anyone else sees. */
#pragma once

#include "shared/problem.h"

#define TRACEFS_PATH "/sys/kernel/tracing"
#define DEBUGFS_PATH "/sys/kernel/debug"
#define LOCKDOWN_PROBLEM                                                              \
	"the kernel refuses tracing, as it does under lockdown=confidentiality (see " \
	"/sys/kernel/security/lockdown); boot with lockdown=integrity, or without lockdown"

/* Before any thread starts. Only tracefs is needed; debugfs is mounted if it can be. */
int mounts_prepare(struct problem *problem);
