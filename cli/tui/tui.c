#include "cli/tui/tui.h"

#include <stdlib.h>

#include "cli/tui/terminal.h"
#include "shared/clock.h"
#include "shared/memory.h"

#define NOTICE_NS (8 * NS_PER_S)
#define CONTROL_L 0x0c

struct tui {
	struct scene scene;
	json_t *newest, *shown; /* a reference to each; they differ while paused */
	uint64_t notice_ns;
};

/* Also brings the scene's cursors within range, so it must follow each key. */
static struct sheet compose(struct tui *tui)
{
	struct sheet sheet = terminal_sheet();

	/*
	 * The first page gets partial snapshots, which have no objects. A pause waits for a whole
	 * one, so that every page has its figures.
	 */
	if (tui->shown != tui->newest &&
	    (!tui->scene.paused || !json_object_get(tui->shown, "objects"))) {
		json_decref(tui->shown);
		tui->shown = json_incref(tui->newest);
		tui->scene.snapshot = tui->shown;
	}
	if (clock_now_ns() - tui->notice_ns > NOTICE_NS)
		*tui->scene.notice.s = '\0';
	scene_draw(&tui->scene, &sheet, terminal_lines());
	return sheet;
}

void tui_redraw(struct tui *tui)
{
	struct sheet sheet = compose(tui);

	terminal_paint(&sheet);
	sheet_free(&sheet);
}

struct tui *tui_open(bool live)
{
	struct tui *tui = memory_zeroed(1, sizeof(*tui));

	terminal_open();
	tui->scene.live = live;
	tui->scene.window = live;
	tui_redraw(tui);
	return tui;
}

void tui_close(struct tui *tui)
{
	terminal_close();
	json_decref(tui->newest);
	json_decref(tui->shown);
	free(tui);
}

bool tui_wants_all(const struct tui *tui)
{
	const struct place *place = &tui->scene.places[PAGE_FRAMES];
	const struct cursor *cursor = &place->cursors[0];
	bool on_longest = !place->table && !cursor->position && !cursor->sort_steps &&
			  !cursor->reverse && !*place->filter;

	return tui->scene.page != PAGE_FRAMES || !on_longest || !tui->scene.window ||
	       tui->scene.paused;
}

void tui_show(struct tui *tui, json_t *snapshot)
{
	json_t *previous = tui->newest;

	tui->newest = json_incref(snapshot);
	json_decref(previous);
	tui_redraw(tui);
}

void tui_notice(struct tui *tui, const char *text)
{
	tui->scene.notice = label_printf("%s", text);
	tui->notice_ns = clock_now_ns();
	tui_redraw(tui);
}

enum tui_request tui_input(struct tui *tui)
{
	enum tui_request request = TUI_NOTHING;
	int key;

	/* Keys after a request stay unread, and standard input polls ready for them again. */
	while (request == TUI_NOTHING && (key = terminal_key()) != PRESS_NONE) {
		struct sheet sheet;

		request = keys_press(&tui->scene, key, terminal_lines());
		if (key == CONTROL_L)
			terminal_invalidate();
		*tui->scene.notice.s = '\0';
		sheet = compose(tui);
		sheet_free(&sheet);
	}
	if (terminal_is_gone())
		return TUI_QUIT;
	tui_redraw(tui);
	return request;
}
