#include "cli/tui/scene.h"

#include <string.h>

#include "cli/tui/frames.h"
#include "cli/tui/pages.h"
#include "cli/tui/queues.h"

static const char *const page_names[PAGE_NUMBERED] = { "Frames",   "Commands", "CPUs",	"Transfers",
						       "Findings", "Health",   "Queues" };

bool scene_can_filter(const struct scene *scene)
{
	return listing_count(scene->page) || scene->page == PAGE_FINDINGS;
}

bool scene_can_open(const struct scene *scene)
{
	const struct table *table = listing_table(PAGE_FRAMES, &scene->places[PAGE_FRAMES]);

	return scene->page == PAGE_FRAMES &&
	       (table == &table_streams ||
		(table == &table_hitches && value_length(scene->snapshot, "hitches.worst")));
}

static void draw_tabs(const struct scene *scene, struct sheet *sheet, const struct scope *scope)
{
	struct label span = label_printf("%s %s", scene->window ? "last" : "all",
					 value_label(scope->view, "duration_ns").s);
	const char *kernel = value_string(scope->snapshot, "source.kernel", NULL);
	struct label longer =
		label_printf("vgpumon on Linux %s, %s", kernel ? kernel : "-", span.s);
	enum page page = scene->page == PAGE_HITCH ? PAGE_FRAMES : scene->page;

	for (unsigned int i = 0; i < ARRAY_SIZE(page_names); i++) {
		unsigned int current = i == page ? TONE_CYAN | TONE_REVERSE | TONE_BOLD : 0;
		bool wide = sheet->columns >= 100;

		/* When room is short, neighbours share the space between them. */
		sheet_repeat(sheet, current, SYMBOL_SPACE, wide || i != page + 1);
		sheet_put(sheet, current ? current : TONE_CYAN, label_printf("%u ", i + 1).s);
		sheet_put(sheet, current, page_names[i]);
		sheet_repeat(sheet, current, SYMBOL_SPACE, wide || current);
	}
	if (scene->paused) {
		sheet_pad(sheet, TONE_PLAIN,
			  (unsigned int)excess(sheet->columns, strlen(" PAUSED ")));
		sheet_put(sheet, TONE_YELLOW | TONE_REVERSE | TONE_BOLD, " PAUSED ");
	} else if (scene->snapshot) {
		bool roomy = kernel && sheet_measure(sheet, longer.s) < sheet_room(sheet);

		sheet_right(sheet, TONE_DIM, roomy ? longer.s : span.s, sheet_room(sheet));
	}
	sheet_newline(sheet);
}

static void draw_key(struct sheet *sheet, const char *key, const char *action)
{
	sheet_put(sheet, TONE_CYAN | TONE_REVERSE | TONE_BOLD, key);
	sheet_put(sheet, TONE_PLAIN, label_printf(" %s  ", action).s);
}

static void draw_keys(const struct scene *scene, struct sheet *sheet)
{
	if (scene->editing) {
		sheet_put(sheet, TONE_BOLD, "Filter: ");
		sheet_put(sheet, TONE_PLAIN, scene->places[scene->page].filter);
		sheet_put(sheet, TONE_REVERSE, " ");
		sheet_put(sheet, TONE_PLAIN, "   ");
		draw_key(sheet, "Enter", "Keep");
		draw_key(sheet, "Esc", "Clear");
		return;
	}
	if (scene->page == PAGE_HITCH) {
		draw_key(sheet, "Esc", "Back");
		draw_key(sheet, "n", "Next");
	} else if (scene_can_open(scene)) {
		draw_key(sheet, "Enter", "Path");
	} else if (scene->page == PAGE_FRAMES || !listing_count(scene->page)) {
		draw_key(sheet, "1-7", "Page");
	}
	if (listing_count(scene->page)) {
		draw_key(sheet, "t", "Table");
		draw_key(sheet, "s", "Sort");
	}
	if (scene_can_filter(scene) && scene->page != PAGE_FRAMES)
		draw_key(sheet, "/", "Filter");
	if (scene->live)
		draw_key(sheet, "p", scene->paused ? "Resume" : "Pause");
	draw_key(sheet, "w", scene->window ? "Total" : "Window");
	draw_key(sheet, "d", "Snapshot");
	draw_key(sheet, "?", scene->page == PAGE_HELP ? "Back" : "Help");
	draw_key(sheet, "q", "Quit");
}

static void draw_foot(const struct scene *scene, struct sheet *foot)
{
	const char *filter = scene->places[scene->page].filter;

	if (*scene->notice.s)
		sheet_wrap(foot, TONE_BOLD, scene->notice.s);
	if (*filter && !scene->editing) {
		sheet_put(foot, TONE_YELLOW, label_printf("Filter: %s  (Esc clears it)", filter).s);
		sheet_newline(foot);
	}
	draw_keys(scene, foot);
	sheet_newline(foot);
}

static void draw_body(struct scene *scene, struct sheet *body, const struct scope *scope,
		      unsigned int lines)
{
	struct place *place = &scene->places[scene->page];

	if (scene->page == PAGE_HELP)
		page_help(body);
	else if (!scene->snapshot)
		sheet_wrap(body, TONE_DIM, "Waiting for the first figures...");
	else if (scene->page == PAGE_FRAMES)
		frames_draw(body, scope, place, lines);
	else if (scene->page == PAGE_HITCH)
		page_hitch(
			body, scope,
			listing_selection(scope, PAGE_FRAMES, &scene->places[PAGE_FRAMES], true));
	else if (scene->page == PAGE_QUEUES)
		queues_draw(body, scope, lines);
	else if (scene->page == PAGE_FINDINGS)
		page_findings(body, scope, place->filter);
	else if (scene->page == PAGE_HEALTH)
		page_health(body, scope);
	else
		listing_draw(body, scope, scene->page, place, lines);
}

/* A page with a table scrolls that; any other scrolls as a whole. */
static void place_body(struct scene *scene, struct sheet *sheet, const struct sheet *body,
		       unsigned int lines)
{
	struct cursor *cursor = &scene->places[scene->page].cursors[0];
	bool scrolls = !listing_count(scene->page);
	size_t first = 0;

	if (scrolls) {
		cursor->position = MAX(MIN(cursor->position, (long)body->count - (long)lines), 0);
		first = (size_t)cursor->position;
	}
	for (unsigned int i = 0; i < lines; i++) {
		if (scrolls && i + 1 == lines && first + lines < body->count) {
			sheet_repeat(sheet, TONE_CYAN, SYMBOL_DOWN, 1);
			sheet_put(sheet, TONE_CYAN,
				  label_printf(" %zu more lines", body->count - first - i).s);
		} else {
			sheet_copy(sheet, body, first + i);
		}
		sheet_newline(sheet);
	}
}

void scene_draw(struct scene *scene, struct sheet *sheet, unsigned int lines)
{
	struct scope scope = scope_of(scene->snapshot, scene->window);
	struct sheet body = sheet_make(sheet->columns, sheet->charset), foot = body;
	unsigned int body_lines;

	draw_tabs(scene, sheet, &scope);
	draw_foot(scene, &foot);
	body_lines = (unsigned int)excess(lines, 1 + foot.count);
	draw_body(scene, &body, &scope, body_lines);
	place_body(scene, sheet, &body, body_lines);
	for (size_t i = 0; sheet->count < lines; i++) {
		sheet_copy(sheet, &foot, i);
		sheet_newline(sheet);
	}
	sheet_free(&body);
	sheet_free(&foot);
}
