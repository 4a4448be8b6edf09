#include "collector/live/proc.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "collector/events/task_state.h"
#include "collector/live/sysfile.h"

/* PROC_PID_INIT_INO, which the kernel keeps fixed. */
#define FIRST_PID_NAMESPACE 0xeffffffcU
#define STATE_LABEL "\nState:\t"

bool proc_is_usable(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) || status.st_ino == FIRST_PID_NAMESPACE;
}

bool proc_clock_is_shifted(void)
{
	char text[128];

	sysfile_read(text, sizeof(text), "/proc/self/timens_offsets");
	return strcspn(text, "123456789") < strcspn(text, "\n");
}

void proc_allow_many_files(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

DIR *proc_open(int32_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return opendir(path);
}

int32_t proc_next_id(DIR *directory)
{
	const struct dirent *entry;

	while (directory && (entry = readdir(directory)))
		if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
			return (int32_t)strtol(entry->d_name, NULL, 10);
	if (directory)
		closedir(directory);
	return 0;
}

struct proc_status proc_status(int32_t tid)
{
	char text[8192];
	const char *state;

	/* The kernel escapes newlines in the name, so a name cannot forge a line. */
	sysfile_read(text, sizeof(text), THREAD_PATH "status", tid, tid);
	state = strstr(text, STATE_LABEL);
	if (!state)
		return (struct proc_status){ .state = END_DEAD, .sleeps = UNKNOWN };
	return (struct proc_status){ (int32_t)sysfile_number(text, "Tgid:"),
				     task_state_from_letters(state + strlen(STATE_LABEL), 1),
				     sysfile_number(text, "voluntary_ctxt_switches:"),
				     strstr(text, "\nVmSize:") };
}

void proc_name(int32_t tid, char name[TASK_NAME_SIZE])
{
	char text[TASK_NAME_SIZE + 1];
	ssize_t length = sysfile_read(text, sizeof(text), THREAD_PATH "comm", tid, tid);

	/* Drop the last byte: the newline, or the 16th of a kernel thread's long name. */
	memset(name, 0, TASK_NAME_SIZE);
	memcpy(name, text, (size_t)MAX(length - 1, 0));
}

void proc_wchan(int32_t tid, char *function, size_t room)
{
	char stack[128], *name;

	sysfile_read(function, room, THREAD_PATH "wchan", tid, tid);
	if (strcmp(function, "0") != 0)
		return;
	/* Debian's Linux 5.10 always says 0. Its stacks begin "[<0>] name+0x1a/0x90". */
	sysfile_read(stack, sizeof(stack), THREAD_PATH "stack", tid, tid);
	name = stack + strcspn(stack, " ");
	name += strspn(name, " ");
	/* A frame with no name is an address, which no fact may hold. */
	snprintf(function, room, "%.*s", *name == '0' ? 0 : (int)strcspn(name, "+\n"), name);
}

uint64_t proc_kernel_symbol(const char *name)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	uint64_t address = 0;
	char line[640], ending[64];

	snprintf(ending, sizeof(ending), " %s\n", name);
	while (symbols && !address && fgets(line, sizeof(line), symbols))
		if (strstr(line, ending))
			address = strtoull(line, NULL, 16);
	if (symbols)
		fclose(symbols);
	return address;
}
