/* What the user is looking at, and its picture. Nothing here touches the terminal. */
#pragma once

#include "cli/tui/listing.h"

struct scene {
	const json_t *snapshot; /* NULL until the first */
	bool live, paused, window;
	bool editing; /* the filter */
	enum page page, page_before_help;
	struct place places[PAGE_COUNT];
	struct label notice;
};

/* Fills @sheet with exactly @lines lines. */
void scene_draw(struct scene *scene, struct sheet *sheet, unsigned int lines);
/* Is the selection a hitch or a stream, which have a path to show? */
bool scene_can_open(const struct scene *scene);
bool scene_can_filter(const struct scene *scene);
