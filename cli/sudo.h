/* The user who ran us through sudo. What we make is theirs, and COMMAND runs as them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct sudo_user {
	uid_t uid;
	gid_t gid;
};

/* False unless we are root on behalf of someone else. */
bool sudo_find_user(struct sudo_user *user);
/* Makes the file theirs, if there is such a user. @fd may be an O_PATH one. */
void sudo_give(int fd);
/*
 * Takes their ids for good, with the groups and the environment that they had when they typed sudo.
 * For a child process only. Returns 0, also if there is no such user, or -errno.
 */
int sudo_become_user(void);
