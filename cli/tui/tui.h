/*
 * The full-screen view, on standard input and output. It installs no signal handler, and may block
 * on the terminal. One thread makes every call.
 */
#pragma once

#include "cli/tui/keys.h"

struct tui;

/* Only after terminal_is_usable() has returned true. */
struct tui *tui_open(bool live);
/* Restores the terminal. */
void tui_close(struct tui *tui);

/*
 * Does it need whole snapshots? The first page, as people leave it open, does not: it shows only
 * the streams' recent frames and the longest hitch's path, and a snapshot of those costs far less.
 */
bool tui_wants_all(const struct tui *tui);
/* Takes its own reference, and never changes the snapshot. */
void tui_show(struct tui *tui, json_t *snapshot);
/* One line of printable text for the foot of the screen. */
void tui_notice(struct tui *tui, const char *text);
/* Handles the keys that are waiting; call when standard input polls ready. */
enum tui_request tui_input(struct tui *tui);
void tui_redraw(struct tui *tui);
