/* The pages made of tables: one has the selection, with details of the selected row below it. */
#pragma once

#include "analyzer/report/term/sections.h"

#define PAGE_MAX_TABLES 8

enum page {
	PAGE_FRAMES,
	PAGE_COMMANDS,
	PAGE_PROCESSES,
	PAGE_TRANSFERS,
	PAGE_FINDINGS,
	PAGE_HEALTH,
	PAGE_QUEUES,
	PAGE_NUMBERED, /* those before this have a tab and a number */
	PAGE_HELP = PAGE_NUMBERED,
	PAGE_HITCH, /* the one selected on PAGE_FRAMES */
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

/* How many tables the page has; 0 if it is another kind of page. */
unsigned int listing_count(enum page page);
/* The page's current table. */
const struct table *listing_table(enum page page, const struct place *place);
/* The selected row's item, or NULL. With @hold, even a selection at the top follows its row. */
const json_t *listing_selection(const struct scope *scope, enum page page, struct place *place,
				bool hold);
/* Adds to @sheet, until that has @lines. */
void listing_draw(struct sheet *sheet, const struct scope *scope, enum page page,
		  struct place *place, unsigned int lines);
