#include "cli/tui/screen.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "cli/tui/terminal.h"
#include "cli/tui/tui.h"
#include "shared/memory.h"
#include "shared/thread.h"

/* What the view's thread has yet to act on. Only the latest of each matters. */
struct pending {
	json_t *snapshot;
	char notice[512];
	bool resize, suspend, close;
};

struct screen {
	struct tui *tui;
	pthread_t thread;
	int wake_fd;
	pthread_mutex_t lock;
	struct pending pending;
	bool live, drawing, closed;
	atomic_bool wants_all;
};

static bool act(struct screen *screen)
{
	struct pending pending;
	eventfd_t count;

	eventfd_read(screen->wake_fd, &count);
	pthread_mutex_lock(&screen->lock);
	pending = screen->pending;
	screen->pending = (struct pending){ .close = pending.close };
	pthread_mutex_unlock(&screen->lock);
	if (pending.suspend && !pending.close) {
		terminal_suspend();
		signals_suspend();
		terminal_resume();
	}
	if (pending.resize)
		terminal_resize();
	if (pending.resize || pending.suspend)
		tui_redraw(screen->tui);
	if (pending.notice[0])
		tui_notice(screen->tui, pending.notice);
	if (pending.snapshot) {
		tui_show(screen->tui, pending.snapshot);
		json_decref(pending.snapshot);
		pthread_mutex_lock(&screen->lock);
		screen->drawing = screen->pending.snapshot;
		pthread_mutex_unlock(&screen->lock);
	}
	return !pending.close;
}

static void *serve(void *context)
{
	struct screen *screen = context;
	struct pollfd fds[] = { { screen->wake_fd, POLLIN, 0 }, { STDIN_FILENO, POLLIN, 0 } };

	if (screen->live)
		thread_give_way();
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
	int wake_fd = terminal_is_usable() ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;
	struct screen *screen;

	if (wake_fd < 0)
		return NULL;
	screen = memory_zeroed(1, sizeof(*screen));
	screen->live = live;
	screen->wake_fd = wake_fd;
	pthread_mutex_init(&screen->lock, NULL);
	screen->thread = thread_start("vgpumon-screen", serve, screen);
	return screen;
}

static void unlock_and_wake(struct screen *screen)
{
	pthread_mutex_unlock(&screen->lock);
	eventfd_write(screen->wake_fd, 1);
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
	json_decref(screen->pending.snapshot);
	screen->pending.snapshot = snapshot;
	screen->drawing = true;
	unlock_and_wake(screen);
}

void screen_notice(struct screen *screen, const char *text)
{
	pthread_mutex_lock(&screen->lock);
	snprintf(screen->pending.notice, sizeof(screen->pending.notice), "%s", text);
	unlock_and_wake(screen);
}

void screen_signal(struct screen *screen, const struct signals *signals)
{
	if (!signals->resize && !signals->suspend)
		return;
	pthread_mutex_lock(&screen->lock);
	screen->pending.resize |= signals->resize;
	screen->pending.suspend |= signals->suspend;
	unlock_and_wake(screen);
}

bool screen_close(struct screen *screen)
{
	bool closed;

	pthread_mutex_lock(&screen->lock);
	screen->pending.close = true;
	closed = screen->closed;
	unlock_and_wake(screen);
	return closed;
}

void screen_free(struct screen *screen)
{
	pthread_join(screen->thread, NULL);
	json_decref(screen->pending.snapshot);
	close(screen->wake_fd);
	free(screen);
}
