/*
 * frozen-terminal COMMAND...: runs it on a terminal of its own, stops that terminal's output once
 * something has been drawn, and sends SIGTERM a while later. Exits as the command did.
 */
#include <err.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

#define FROZEN_S 4
#define PATIENCE_S 30

int main(int argc, char **argv)
{
	struct termios before, after;
	int ours, theirs, status;
	char drawn[64];
	pid_t child;

	if (argc < 2 || openpty(&ours, &theirs, NULL, NULL, &(struct winsize){ 24, 80, 0, 0 }) ||
	    tcgetattr(theirs, &before))
		errx(2, "usage: frozen-terminal COMMAND..., where there are pseudo-terminals");
	child = fork();
	if (!child) {
		setenv("TERM", "xterm", 1);
		if (!login_tty(theirs))
			execvp(argv[1], argv + 1);
		_exit(127);
	}
	alarm(PATIENCE_S);
	if (child < 0 || read(ours, drawn, sizeof(drawn)) <= 0 || tcflow(theirs, TCOOFF))
		err(2, "cannot freeze the terminal");
	sleep(FROZEN_S);
	kill(child, SIGTERM);
	if (waitpid(child, &status, 0) != child || !WIFEXITED(status))
		errx(2, "the command did not exit");
	if (tcgetattr(theirs, &after) || after.c_lflag != before.c_lflag)
		errx(2, "the terminal's modes were not restored");
	return WEXITSTATUS(status);
}
