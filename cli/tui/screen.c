#include "cli/tui/screen.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "cli/thread.h"
#include "cli/tui/terminal.h"
#include "cli/tui/tui.h"
#include "shared/memory.h"

/* What the view's thread has yet to act on. Only the latest of each matters. */
struct mail {
	json_t *snapshot;
	char notice[512];
	bool resize, suspend, close;
};

struct screen {
	struct tui *tui;
	pthread_t thread;
	int bell_fd;
	pthread_mutex_t lock;
	struct mail mail;
	bool live, drawing, closed;
	atomic_bool wants_all;
};

static bool act(struct screen *screen)
{
	struct mail mail;
	eventfd_t rings;

	eventfd_read(screen->bell_fd, &rings);
	pthread_mutex_lock(&screen->lock);
	mail = screen->mail;
	screen->mail = (struct mail){ .close = mail.close };
	pthread_mutex_unlock(&screen->lock);
	if (mail.suspend && !mail.close) {
		tui_suspend(screen->tui);
		signals_suspend();
		tui_resume(screen->tui);
	}
	if (mail.resize)
		tui_resize(screen->tui);
	if (mail.notice[0])
		tui_notice(screen->tui, mail.notice);
	if (mail.snapshot) {
		tui_show(screen->tui, mail.snapshot);
		json_decref(mail.snapshot);
		pthread_mutex_lock(&screen->lock);
		screen->drawing = screen->mail.snapshot;
		pthread_mutex_unlock(&screen->lock);
	}
	return !mail.close;
}

static void *serve(void *context)
{
	struct screen *screen = context;
	struct pollfd fds[] = { { screen->bell_fd, POLLIN, 0 }, { STDIN_FILENO, POLLIN, 0 } };

	screen->tui = tui_open(screen->live);
	while (poll(fds, 2, -1) <= 0 || !fds[0].revents || act(screen)) {
		enum tui_request request = fds[1].revents ? tui_input(screen->tui) : TUI_NOTHING;
		bool wants_all = tui_wants_all(screen->tui);

		if (!atomic_exchange(&screen->wants_all, wants_all) && wants_all)
			kill(getpid(), SIGUSR2);
		if (request == TUI_QUIT)
			fds[1].fd = -1;
		if (request != TUI_NOTHING)
			kill(getpid(), request == TUI_QUIT ? SIGTERM : SIGUSR1);
	}
	tui_close(screen->tui);
	pthread_mutex_lock(&screen->lock);
	screen->closed = true;
	pthread_mutex_unlock(&screen->lock);
	return NULL;
}

struct screen *screen_open(bool live)
{
	int bell_fd = terminal_is_usable() ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;
	struct screen *screen;

	if (bell_fd < 0)
		return NULL;
	screen = memory_zeroed(1, sizeof(*screen));
	screen->live = live;
	screen->bell_fd = bell_fd;
	pthread_mutex_init(&screen->lock, NULL);
	screen->thread = thread_start("vgpumon-screen", serve, screen);
	return screen;
}

static void unlock_and_ring(struct screen *screen)
{
	pthread_mutex_unlock(&screen->lock);
	eventfd_write(screen->bell_fd, 1);
}

bool screen_is_ready(struct screen *screen)
{
	bool ready;

	pthread_mutex_lock(&screen->lock);
	ready = !screen->drawing;
	pthread_mutex_unlock(&screen->lock);
	return ready;
}

bool screen_wants_all(struct screen *screen)
{
	return screen->wants_all;
}

void screen_show(struct screen *screen, json_t *snapshot)
{
	pthread_mutex_lock(&screen->lock);
	json_decref(screen->mail.snapshot);
	screen->mail.snapshot = snapshot;
	screen->drawing = true;
	unlock_and_ring(screen);
}

void screen_notice(struct screen *screen, const char *text)
{
	pthread_mutex_lock(&screen->lock);
	snprintf(screen->mail.notice, sizeof(screen->mail.notice), "%s", text);
	unlock_and_ring(screen);
}

void screen_signal(struct screen *screen, const struct signals *signals)
{
	if (!signals->resize && !signals->suspend)
		return;
	pthread_mutex_lock(&screen->lock);
	screen->mail.resize |= signals->resize;
	screen->mail.suspend |= signals->suspend;
	unlock_and_ring(screen);
}

bool screen_close(struct screen *screen)
{
	bool closed;

	pthread_mutex_lock(&screen->lock);
	screen->mail.close = true;
	closed = screen->closed;
	unlock_and_ring(screen);
	return closed;
}

void screen_free(struct screen *screen)
{
	pthread_join(screen->thread, NULL);
	json_decref(screen->mail.snapshot);
	close(screen->bell_fd);
	free(screen);
}
