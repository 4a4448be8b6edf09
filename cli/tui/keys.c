#include "cli/tui/keys.h"

#include <string.h>

#include "cli/tui/listing.h"
#include "cli/tui/terminal.h"

#define FARTHEST 1000000L

static void edit_filter(struct screen *screen, int key)
{
	char *filter = screen->places[screen->page].filter;
	size_t length = strlen(filter);

	screen->editing = key != PRESS_ENTER && key != PRESS_ESCAPE;
	if (key == PRESS_ESCAPE) {
		length = 0;
	} else if (key == PRESS_BACKSPACE) {
		while (length && (filter[--length] & 0xc0) == 0x80)
			; /* the rest of a UTF-8 character */
	} else if (key >= ' ' && key <= 0xff && length + 1 < sizeof(screen->places->filter)) {
		filter[length++] = (char)key;
	}
	filter[length] = '\0';
}

static long distance(int key, unsigned int lines)
{
	switch (key) {
	case PRESS_UP:
	case 'k':
		return -1;
	case PRESS_DOWN:
	case 'j':
		return 1;
	case PRESS_PAGE_UP:
		return -(long)(lines / 2);
	case PRESS_PAGE_DOWN:
		return (long)(lines / 2);
	case PRESS_HOME:
	case 'g':
		return -FARTHEST;
	case PRESS_END:
	case 'G':
		return FARTHEST;
	default:
		return 0;
	}
}

static void press_on_page(struct screen *screen, int key, unsigned int lines)
{
	struct place *place = &screen->places[screen->page];
	struct cursor *cursor = &place->cursors[place->table];
	unsigned int tables = listing_count(screen->page);

	if (distance(key, lines)) {
		cursor->position += distance(key, lines);
		*cursor->identity.s = '\0';
	} else if (key == '/') {
		screen->editing = screen_can_filter(screen);
	} else if (key == PRESS_ESCAPE) {
		*place->filter = '\0';
	} else if (tables && (key == 't' || key == 'T')) {
		place->table = (place->table + (key == 't' ? 1 : tables - 1)) % tables;
	} else if (tables && (key == 's' || key == '>' || key == 'S' || key == '<')) {
		*cursor = (struct cursor){ .sort_steps = cursor->sort_steps +
							 (key == 's' || key == '>' ? 1 : -1) };
	} else if (tables && key == 'r') {
		*cursor = (struct cursor){ .sort_steps = cursor->sort_steps,
					   .reverse = !cursor->reverse };
	}
}

static void turn_page(struct screen *screen, int pages)
{
	int from = screen->page == PAGE_HELP ? (int)screen->page_before_help : (int)screen->page;

	screen->page = (enum page)((from + PAGE_HELP + pages) % PAGE_HELP);
}

static void toggle_help(struct screen *screen)
{
	if (screen->page == PAGE_HELP) {
		screen->page = screen->page_before_help;
		return;
	}
	screen->page_before_help = screen->page;
	screen->page = PAGE_HELP;
}

enum tui_request keys_press(struct screen *screen, int key, unsigned int lines)
{
	if (screen->editing)
		edit_filter(screen, key);
	else if (key == 'q' || key == 'Q')
		return TUI_QUIT;
	else if (key == 'd')
		return TUI_SAVE;
	else if (key >= '1' && key < '1' + PAGE_HELP)
		screen->page = (enum page)(key - '1');
	else if (key == '\t' || key == PRESS_RIGHT)
		turn_page(screen, 1);
	else if (key == PRESS_BACK_TAB || key == PRESS_LEFT)
		turn_page(screen, -1);
	else if (key == '?' || key == 'h' || key == PRESS_HELP ||
		 (key == PRESS_ESCAPE && screen->page == PAGE_HELP))
		toggle_help(screen);
	else if (key == 'p' || key == ' ')
		screen->paused = screen->live && !screen->paused;
	else if (key == 'w')
		screen->window = !screen->window;
	else
		press_on_page(screen, key, lines);
	return TUI_NOTHING;
}
