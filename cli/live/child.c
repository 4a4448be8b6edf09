#include "cli/live/child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/say.h"
#include "cli/signals.h"

#define STATUS_NOT_RUN 127

static int cannot_run(const char *name, int error, struct problem *problem)
{
	return problem_set(problem, -error, "cannot run %s: %s; check the command after --", name,
			   strerror(error));
}

/* Searches as execvp() will, so that a typing error is found before any output is replaced. */
static int check_exists(const char *name, struct problem *problem)
{
	const char *directories = getenv("PATH");
	char path[PATH_MAX];

	if (strchr(name, '/'))
		return access(name, X_OK) ? cannot_run(name, errno, problem) : 0;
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
	return cannot_run(name, ENOENT, problem);
}

/* The child waits here until the parent writes a byte to @gate_fd. */
static void __attribute__((noreturn)) await_release(int gate_fd, char **command, bool stdout_taken)
{
	struct problem problem;
	char go;

	if (read(gate_fd, &go, 1) != 1)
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
	int gate[2], error = check_exists(command[0], problem);

	*child = (struct child){ .name = command[0], .gate_fd = -1 };
	if (error)
		return error;
	if (pipe2(gate, O_CLOEXEC))
		return cannot_run(command[0], errno, problem);
	child->pid = fork();
	error = errno;
	close(gate[child->pid ? 0 : 1]);
	if (!child->pid)
		await_release(gate[0], command, stdout_taken);
	child->gate_fd = gate[1];
	return child->pid < 0 ? cannot_run(command[0], error, problem) : 0;
}

void child_release(struct child *child)
{
	/* The write fails if the child has died, which child_reap() will report. */
	if (write(child->gate_fd, "", 1) == 1)
		close(child->gate_fd);
	child->gate_fd = -1;
}

bool child_reap(struct child *child)
{
	int status;

	if (child->pid <= 0 || waitpid(child->pid, &status, WNOHANG) != child->pid)
		return false;
	child->pid = 0;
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
	*child = (struct child){ 0 };
}
