#include "cli/signals.h"

#include <signal.h>
#include <stddef.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "shared/util.h"

static sigset_t blocked, inherited;
static int fd = -1;

static void block(int number)
{
	sigaddset(&blocked, number);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	fd = signalfd(fd, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);
	/* With no way to read a signal, it must keep its usual effect. */
	if (fd < 0)
		sigprocmask(SIG_SETMASK, &inherited, NULL);
}

void signals_early(void)
{
	sigprocmask(SIG_SETMASK, NULL, &inherited);
	sigemptyset(&blocked);
	block(SIGUSR1);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void signals_block(bool screen)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGQUIT, SIGCHLD, SIGWINCH, SIGUSR2 };
	struct sigaction hangup;

	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		block(numbers[i]);
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN) /* nohup */
		block(SIGHUP);
	if (screen)
		block(SIGTSTP);
}

int signals_fd(void)
{
	return fd;
}

struct signals signals_take(void)
{
	struct signalfd_siginfo infos[16];
	ssize_t size = read(fd, infos, sizeof(infos));
	struct signals taken = { 0 };

	for (ssize_t i = 0; i < size / (ssize_t)sizeof(infos[0]); i++) {
		uint32_t number = infos[i].ssi_signo;

		taken.stop |= number == SIGINT || number == SIGTERM || number == SIGHUP ||
			      number == SIGQUIT;
		taken.snapshot |= number == SIGUSR1;
		taken.refresh |= number == SIGUSR2;
		taken.child |= number == SIGCHLD;
		taken.resize |= number == SIGWINCH;
		taken.suspend |= number == SIGTSTP;
	}
	return taken;
}

void signals_suspend(void)
{
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
}

void signals_restore(void)
{
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	sigprocmask(SIG_SETMASK, &inherited, NULL);
}
