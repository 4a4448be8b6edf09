/* The full-screen view on a thread of its own, so that a frozen terminal holds up nothing else. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "cli/signals.h"

struct screen;

/*
 * NULL if the terminal cannot show it. Its keys act as signals to this process: saving is SIGUSR1,
 * and quitting is SIGTERM.
 */
struct screen *screen_open(bool live);
/* Has it drawn the last snapshot? */
bool screen_is_ready(struct screen *screen);
/* As tui_wants_all(). It sends SIGUSR2 when that becomes true. */
bool screen_wants_all(struct screen *screen);
/* Takes over the snapshot. */
void screen_show(struct screen *screen, json_t *snapshot);
/* From any thread. */
void screen_notice(struct screen *screen, const char *text);
void screen_signal(struct screen *screen, const struct signals *signals);

/* Asks it to restore the terminal, and returns whether it has. */
bool screen_close(struct screen *screen);
/* Only after screen_close() has returned true. */
void screen_free(struct screen *screen);
