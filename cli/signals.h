/* Signals are blocked in every thread, and read from a descriptor in the main loop. */
#pragma once

#include <stdbool.h>

struct signals {
	bool stop; /* SIGINT, SIGTERM, SIGHUP, SIGQUIT */
	bool refresh; /* SIGUSR2, which the screen sends when it needs more figures */
	bool snapshot, child, resize, suspend;
};

/* Call first. Blocks SIGUSR1, and turns SIGPIPE and SIGXFSZ into errors from write(). */
void signals_early(void);
/* Blocks the others, SIGTSTP only with a @screen to restore. Call before any thread starts. */
void signals_block(bool screen);
/* Polls ready when a signal is pending. */
int signals_fd(void);
struct signals signals_take(void);
/* Stops the process as SIGTSTP would have. Returns once it is continued. */
void signals_suspend(void);
/* For a child, between fork and exec. */
void signals_restore(void);
