/* In a live run, takes say()'s messages to the screen or to standard error, without blocking. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "cli/output/worker.h"
#include "cli/tui/screen.h"

#define CONSOLE_KEPT 16

struct console {
	struct io_worker *io_worker;
	struct screen *screen; /* or NULL */
	pthread_mutex_t lock;
	/* The last messages shown in the full-screen view, to print again once it has closed. */
	char *kept[CONSOLE_KEPT];
	size_t kept_count;
	uint64_t dropped;
};

/* Diverts say(). */
void console_init(struct console *console, struct screen *screen);
/* The screen has been restored, or given up on. */
void console_leave_screen(struct console *console);
uint64_t console_dropped(struct console *console);
/* Waits for what is queued. No other thread may still say anything. */
void console_exit(struct console *console);
