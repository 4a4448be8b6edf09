/* The process's one terminal, through ncurses. Only the view's thread may use it. */
#pragma once

#include "analyzer/report/term/sheet.h"

/* Special keys. An ordinary one is its own byte. */
enum key {
	PRESS_NONE = -1,
	PRESS_ESCAPE = 27,
	PRESS_UP = 0x1000,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
	PRESS_BACKSPACE,
	PRESS_ENTER,
	PRESS_HELP,
	PRESS_OTHER,
};

/* Whether terminfo says how to address its cursor. This neither blocks nor changes it. */
bool terminal_is_usable(void);
/* Only after terminal_is_usable() has returned true. */
void terminal_open(void);
void terminal_close(void);
/* For any other thread, when the view's is stuck: restores what it can, without blocking. */
void terminal_abandon(void);
void terminal_suspend(void);
void terminal_resume(void);
void terminal_resize(void);
/* At the next paint, sends every cell and not only the changed ones. */
void terminal_invalidate(void);

/* An empty sheet as wide as the terminal, which the caller frees. */
struct sheet terminal_sheet(void);
unsigned int terminal_lines(void);
void terminal_paint(const struct sheet *sheet);

/* A byte or an enum key, without waiting. */
int terminal_key(void);
bool terminal_is_gone(void);
