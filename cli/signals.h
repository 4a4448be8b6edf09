/* Signals are blocked in every thread, and read from a descriptor when it suits. */
#pragma once

#include <stdbool.h>

struct signals {
	bool stop; /* SIGINT, SIGTERM, SIGHUP, SIGQUIT */
	bool refresh; /* SIGUSR2, which the screen sends when it needs more figures */
	bool snapshot, child, resize, suspend;
};

/* The very first thing: holds SIGUSR1, and makes a closed pipe or a file limit a plain error. */
void signals_early(void);
/* Holds the others too; SIGTSTP only if there is a screen to restore. Before any thread starts. */
void signals_hold(bool screen);
/* Polls ready when there is one to take. */
int signals_fd(void);
struct signals signals_take(void);
/* Stops the process as SIGTSTP would have. Returns once it is continued. */
void signals_suspend(void);
/* For a child, between fork and exec. */
void signals_restore(void);
