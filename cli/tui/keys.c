#include "cli/tui/keys.h"

#include <string.h>

#include "cli/tui/terminal.h"

#define FARTHEST 1000000L

static void edit_filter(struct scene *scene, int key)
{
	char *filter = scene->places[scene->page].filter;
	size_t length = strlen(filter);

	scene->editing = key != PRESS_ENTER && key != PRESS_ESCAPE;
	if (key == PRESS_ESCAPE) {
		length = 0;
	} else if (key == PRESS_BACKSPACE) {
		while (length && (filter[--length] & 0xc0) == 0x80)
			; /* the rest of a UTF-8 character */
	} else if (key >= ' ' && key <= 0xff && length + 1 < sizeof(scene->places->filter)) {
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

static void move_cursor(struct cursor *cursor, long rows)
{
	cursor->position += rows;
	if (rows)
		*cursor->identity.s = '\0';
}

static void press_on_page(struct scene *scene, int key, unsigned int lines)
{
	struct place *place = &scene->places[scene->page];
	struct cursor *cursor = &place->cursors[place->table];
	unsigned int tables = listing_count(scene->page);

	if (distance(key, lines)) {
		move_cursor(cursor, distance(key, lines));
	} else if (key == '/') {
		scene->editing = scene_can_filter(scene);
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

static void turn_page(struct scene *scene, int pages)
{
	enum page from = scene->page == PAGE_HELP ? scene->page_before_help : scene->page;

	from = from == PAGE_HITCH ? PAGE_FRAMES : from;
	scene->page = (enum page)(((int)from + PAGE_NUMBERED + pages) % PAGE_NUMBERED);
}

static void toggle_help(struct scene *scene)
{
	enum page page = scene->page;

	scene->page = page == PAGE_HELP ? scene->page_before_help : PAGE_HELP;
	scene->page_before_help = page;
}

/* Shows the hitch that is @rows further down the list than the selected one. */
static void open_hitch(struct scene *scene, long rows)
{
	struct place *list = &scene->places[PAGE_FRAMES];

	move_cursor(&list->cursors[list->table], rows);
	scene->places[PAGE_HITCH].cursors[0].position = 0;
	scene->page = PAGE_HITCH;
}

enum tui_request keys_press(struct scene *scene, int key, unsigned int lines)
{
	if (scene->editing)
		edit_filter(scene, key);
	else if (key == 'q' || key == 'Q')
		return TUI_QUIT;
	else if (key == 'd')
		return TUI_SAVE;
	else if (key >= '1' && key < '1' + PAGE_NUMBERED)
		scene->page = (enum page)(key - '1');
	else if (key == '\t' || key == PRESS_RIGHT)
		turn_page(scene, 1);
	else if (key == PRESS_BACK_TAB || key == PRESS_LEFT)
		turn_page(scene, -1);
	else if (key == '?' || key == 'h' || key == PRESS_HELP ||
		 (key == PRESS_ESCAPE && scene->page == PAGE_HELP))
		toggle_help(scene);
	else if (key == PRESS_ENTER && scene_can_open(scene))
		open_hitch(scene, 0);
	else if (scene->page == PAGE_HITCH && (key == 'n' || key == 'N'))
		open_hitch(scene, key == 'n' ? 1 : -1);
	else if (scene->page == PAGE_HITCH &&
		 (key == PRESS_ESCAPE || key == PRESS_ENTER || key == PRESS_BACKSPACE))
		scene->page = PAGE_FRAMES;
	else if (key == 'p' || key == ' ')
		scene->paused = scene->live && !scene->paused;
	else if (key == 'w')
		scene->window = !scene->window;
	else
		press_on_page(scene, key, lines);
	return TUI_NOTHING;
}
