/* vgpumon --browse FILE */
#include <poll.h>
#include <unistd.h>

#include "cli/output/reports.h"
#include "cli/run.h"
#include "cli/say.h"
#include "cli/tui/screen.h"
#include "cli/tui/terminal.h"

#define CLOSE_POLL_MS 10
#define CLOSE_POLLS 200

static void to_screen(void *screen, const char *text)
{
	screen_notice(screen, text);
}

bool run_browse(const struct options *options, json_t *snapshot)
{
	struct signals signals = { 0 };
	struct screen *screen = NULL;

	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !options->plain) {
		signals_block(true);
		screen = screen_open(false);
	}
	if (!screen)
		return false;
	say_divert(to_screen, screen);
	screen_show(screen, json_incref(snapshot));
	while (!signals.stop) {
		poll(&(struct pollfd){ signals_fd(), POLLIN, 0 }, 1, -1);
		signals = signals_take();
		screen_signal(screen, &signals);
		if (signals.snapshot)
			reports_snapshot(snapshot, options);
	}
	for (int polls = 0; !screen_close(screen); polls++) {
		if (polls == CLOSE_POLLS) {
			terminal_abandon();
			_exit(STATUS_FAILED);
		}
		poll(NULL, 0, CLOSE_POLL_MS);
	}
	screen_free(screen);
	say_divert(NULL, NULL);
	return true;
}
