/* What each key does to the screen's state. */
#pragma once

#include "cli/tui/screen.h"
#include "cli/tui/tui.h"

/* @key is from terminal_key(), and @lines the terminal's height. */
enum tui_request keys_press(struct screen *screen, int key, unsigned int lines);
