#include "cli/sudo.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/live/sysfile.h"
#include "shared/memory.h"
#include "shared/number.h"

/* Room for /proc/PID/status with the most groups that the kernel allows, at 11 bytes each. */
#define STATUS_SIZE MIB

struct groups {
	gid_t ids[NGROUPS_MAX];
	size_t count;
};

bool sudo_find_user(struct sudo_user *user)
{
	const char *uid_text = getenv("SUDO_UID"), *gid_text = getenv("SUDO_GID");
	uint64_t uid, gid;

	/* To the kernel, an id of all ones means "leave it as it is". */
	if (geteuid() || !uid_text || !gid_text ||
	    number_parse_count(uid_text, UINT32_MAX - 1, &uid) ||
	    number_parse_count(gid_text, UINT32_MAX - 1, &gid) || !uid)
		return false;
	*user = (struct sudo_user){ (uid_t)uid, (gid_t)gid };
	return true;
}

void sudo_give(int fd)
{
	struct sudo_user user;

	/* It may fail, since not every file system has owners. */
	if (sudo_find_user(&user))
		(void)!fchownat(fd, "", user.uid, user.gid, AT_EMPTY_PATH);
}

/*
 * sudo clears the environment that it passes on, but /proc still shows the one that it was started
 * with. Returns that, open, if @pid is the sudo that @uid typed, and not one further in.
 */
static FILE *open_environment_of_sudo(pid_t pid, uid_t uid)
{
	char path[64], ours[32], *entry = NULL;
	bool is_outermost = true;
	struct stat program;
	FILE *environment;
	size_t room = 0;

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	if (stat(path, &program) || !(program.st_mode & S_ISUID))
		return NULL;
	snprintf(path, sizeof(path), "/proc/%d/environ", pid);
	snprintf(ours, sizeof(ours), "SUDO_UID=%u", uid);
	environment = fopen(path, "re");
	while (environment && is_outermost && getdelim(&entry, &room, '\0', environment) > 0)
		is_outermost = strcmp(entry, ours) != 0;
	free(entry);
	if (environment && !is_outermost) {
		fclose(environment);
		return NULL;
	}
	return environment;
}

static void read_groups(struct groups *groups, char *list)
{
	list[strcspn(list, "\n")] = '\0';
	for (char *end; groups->count < NGROUPS_MAX; list = end) {
		gid_t id = (gid_t)strtoul(list, &end, 10);

		if (end == list)
			break;
		groups->ids[groups->count++] = id;
	}
}

/*
 * Goes up to the user's own process, usually a shell, whose groups include any from a directory
 * service or from the login. False if there is none. Sets @environment if sudo was on the way.
 */
static bool ask_ancestors(uid_t uid, struct groups *groups, FILE **environment)
{
	char *status = memory_zeroed(1, STATUS_SIZE), *list = NULL, theirs[64];

	snprintf(theirs, sizeof(theirs), "\nUid:\t%u\t%u\t%u\t", uid, uid, uid);
	for (pid_t pid = getppid(); pid && !list; pid = (pid_t)sysfile_number(status, "PPid:")) {
		sysfile_read(status, STATUS_SIZE, "/proc/%d/status", pid);
		if (strstr(status, theirs))
			list = strstr(status, "\nGroups:");
		else if (!*environment)
			*environment = open_environment_of_sudo(pid, uid);
	}
	if (list)
		read_groups(groups, list + strlen("\nGroups:"));
	free(status);
	return list;
}

/* The files are read directly here and below, since name services can crash a static program. */
static void ask_group_file(const char *name, gid_t gid, struct groups *groups)
{
	FILE *file = fopen("/etc/group", "re");
	const struct group *group;

	groups->ids[groups->count++] = gid;
	while (file && (group = fgetgrent(file)))
		for (char **member = group->gr_mem; *member; member++)
			if (!strcmp(*member, name) && groups->count < NGROUPS_MAX)
				groups->ids[groups->count++] = group->gr_gid;
	if (file)
		fclose(file);
}

/* Takes back what sudo set for root. It is all that the user gets if their sudo has gone. */
static void set_account_environment(uid_t uid)
{
	static const char *const roots[] = { "SUDO_COMMAND", "SUDO_USER", "SUDO_UID", "SUDO_GID",
					     "SUDO_HOME",    "SUDO_TTY",  "MAIL" };
	FILE *file = fopen("/etc/passwd", "re");
	const struct passwd *account = NULL;
	char runtime[32];

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		unsetenv(roots[i]);
	while (file && (account = fgetpwent(file)) && account->pw_uid != uid)
		continue;
	if (account) {
		setenv("HOME", account->pw_dir, true);
		setenv("SHELL", account->pw_shell, true);
		setenv("USER", account->pw_name, true);
		setenv("LOGNAME", account->pw_name, true);
	}
	if (file)
		fclose(file);
	snprintf(runtime, sizeof(runtime), "/run/user/%u", uid);
	if (!access(runtime, F_OK))
		setenv("XDG_RUNTIME_DIR", runtime, true);
}

static void adopt_environment(FILE *environment)
{
	char *entry = NULL;
	size_t room = 0;

	rewind(environment);
	while (getdelim(&entry, &room, '\0', environment) > 0) {
		char *equals = strchr(entry, '=');

		if (!equals)
			continue;
		*equals = '\0';
		setenv(entry, equals + 1, true);
	}
	free(entry);
	fclose(environment);
}

int sudo_become_user(void)
{
	static struct groups groups;
	FILE *environment = NULL;
	struct sudo_user user;

	if (!sudo_find_user(&user))
		return 0;
	if (!ask_ancestors(user.uid, &groups, &environment))
		ask_group_file(getenv("SUDO_USER") ?: "", user.gid, &groups);
	set_account_environment(user.uid);
	if (environment)
		adopt_environment(environment);
	return setgroups(groups.count, groups.ids) || setgid(user.gid) || setuid(user.uid) ?
		       -errno :
		       0;
}
