/* What the user is looking at, and its picture. Nothing here touches the terminal. */
#pragma once

#include "analyzer/report/term/sections.h"

#define PAGE_MAX_TABLES 7

enum page {
	PAGE_OVERVIEW,
	PAGE_COMMANDS,
	PAGE_PROCESSES,
	PAGE_TRANSFERS,
	PAGE_FINDINGS,
	PAGE_HEALTH,
	PAGE_HELP,
	PAGE_COUNT,
};

/* Keys move these freely; drawing brings them back within what there is to show. */
struct cursor {
	long position; /* the selected row, or the first line shown of a page with no table */
	long top; /* the first row shown */
	struct label identity; /* of the selected row, to follow it as the order changes; or "" */
	int sort_steps; /* columns to the right of the usual one */
	bool reverse;
};

struct place {
	unsigned int table;
	struct cursor cursors[PAGE_MAX_TABLES];
	char filter[48];
};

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
bool scene_can_filter(const struct scene *scene);
