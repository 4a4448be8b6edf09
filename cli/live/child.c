#include "cli/live/child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/say.h"
#include "cli/signals.h"
#include "cli/sudo.h"
#include "shared/text.h"

#define STATUS_NOT_RUN 127

static int cannot_run(const char *name, int error, struct problem *problem)
{
	return problem_set(problem, -error, "cannot run %s: %s; check the command after --", name,
			   strerror(error));
}

/* Searches as execvp() will, so that a typing error is found before any output is replaced. */
static int find_program(const char *name)
{
	const char *directories = getenv("PATH");
	char path[PATH_MAX];

	if (strchr(name, '/'))
		return access(name, X_OK) ? errno : 0;
	if (!directories)
		return 0;
	do {
		int length = (int)strcspn(directories, ":");

		snprintf(path, sizeof(path), "%.*s%s%s", length, directories, length ? "/" : "",
			 name);
		if (!access(path, X_OK))
			return 0;
		directories += length;
	} while (*directories++);
	return ENOENT;
}

/* What the child tells its parent before it waits. Each is 0 or an errno. */
struct readiness {
	int become_error, find_error;
};

/* The child waits here until the parent writes a byte to @gate_fd. */
static void __attribute__((noreturn)) await_release(int gate_fd, char **command, bool stdout_taken)
{
	struct readiness readiness = { .become_error = -sudo_become_user() };
	struct problem problem;
	char go;

	readiness.find_error = find_program(command[0]);
	if (write(gate_fd, &readiness, sizeof(readiness)) < 0 || readiness.become_error ||
	    read(gate_fd, &go, 1) != 1)
		_exit(STATUS_NOT_RUN);
	signals_restore();
	if (stdout_taken)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(command[0], command);
	cannot_run(command[0], errno, &problem);
	say("%s", problem.text);
	_exit(STATUS_NOT_RUN);
}

int child_prepare(struct child *child, char **command, bool stdout_taken, struct problem *problem)
{
	struct readiness readiness;
	int gate[2], error;

	*child = (struct child){ .name = command[0], .gate_fd = -1 };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate))
		return cannot_run(command[0], errno, problem);
	child->pid = fork();
	error = errno;
	close(gate[child->pid ? 0 : 1]);
	if (!child->pid)
		await_release(gate[0], command, stdout_taken);
	child->gate_fd = gate[1];
	if (child->pid < 0 || read(child->gate_fd, &readiness, sizeof(readiness)) <= 0)
		return cannot_run(command[0], child->pid < 0 ? error : ECHILD, problem);
	if (readiness.become_error)
		return problem_set(problem, -readiness.become_error,
				   "cannot run %s as the user who ran sudo: %s; to run it as root, "
				   "unset SUDO_UID",
				   command[0], strerror(readiness.become_error));
	return readiness.find_error ? cannot_run(command[0], readiness.find_error, problem) : 0;
}

void child_release(struct child *child)
{
	/* The write fails if the child has died, which child_reap() will report. */
	(void)!write(child->gate_fd, "", 1);
	close(child->gate_fd);
	child->gate_fd = -1;
}

/* Ctrl-C, for one, is how a run is meant to end. */
static bool is_request_to_stop(int signal)
{
	return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGPIPE;
}

bool child_reap(struct child *child)
{
	struct text name = text_name(basename(child->name ?: ""));
	int status;

	if (child->pid <= 0 || waitpid(child->pid, &status, WNOHANG) != child->pid)
		return false;
	child->pid = 0;
	/* A shell passes a signal on as 128 and its number. */
	if (WIFEXITED(status) && WEXITSTATUS(status) &&
	    !is_request_to_stop(WEXITSTATUS(status) - 128))
		snprintf(child->failure, sizeof(child->failure),
			 "The command %s failed: it exited with status %d", name.s,
			 WEXITSTATUS(status));
	else if (WIFSIGNALED(status) && !is_request_to_stop(WTERMSIG(status)))
		snprintf(child->failure, sizeof(child->failure),
			 "The command %s failed: it was ended by a signal (%s)", name.s,
			 strsignal(WTERMSIG(status)));
	if (WIFSIGNALED(status))
		say("%s was ended by a signal: %s", child->name, strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status))
		say("%s exited with status %d", child->name, WEXITSTATUS(status));
	return true;
}

void child_dismiss(struct child *child)
{
	if (child->name && child->gate_fd >= 0)
		close(child->gate_fd);
	if (child->pid > 0)
		kill(child->pid, SIGTERM);
	child->name = NULL;
	child->pid = 0;
}
