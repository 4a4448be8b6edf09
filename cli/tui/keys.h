/* What each key does to the scene's state. */
#pragma once

#include "cli/tui/scene.h"

enum tui_request {
	TUI_NOTHING,
	TUI_SAVE, /* a snapshot */
	TUI_QUIT, /* also when the terminal has gone */
};

/* @key is from terminal_key(), and @lines the terminal's height. */
enum tui_request keys_press(struct scene *scene, int key, unsigned int lines);
